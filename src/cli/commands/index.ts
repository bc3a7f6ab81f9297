import type { Command } from '@oclif/core'
import { Explain } from './explain.js'
import { fallbackCommands } from './fallback/index.js'
import { sagaCommands } from './saga/index.js'

export const commands: Record<string, Command.Class> = {
  explain: Explain,
  ...fallbackCommands,
  ...sagaCommands,
}
