import type { Command } from '@oclif/core'

/** By id, as `saga:list`. */
export const sagaCommands: Record<string, Command.Class> = {}
