import type { Command } from '@oclif/core'

/** By id, as `fallback:list`. */
export const fallbackCommands: Record<string, Command.Class> = {}
