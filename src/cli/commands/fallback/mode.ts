import { Args, Flags } from '@oclif/core'
import { MODES, toMode } from '../../../fallback/breaker/options.js'
import { BaseCommand } from '../../base-command.js'
import { connectionFlags, durationOf } from '../../flags.js'
import { author, methodArg, reasonFlag, when, withOperator } from './shared.js'

export class FallbackMode extends BaseCommand {
  static override summary = "Set a method's mode in every running application."
  static override description = [
    'auto: the breaker decides.',
    'forced: always call the backend, and never read the cache.',
    'reversed: read the cache first, and call the backend on a miss.',
    'open: never call the backend.',
  ].join('\n\n')
  static override examples = [
    'cqlform fallback mode get_offer reversed --reason "backend overloaded" --for 2h',
    'cqlform fallback mode get_offer auto --reason "recovered"',
  ]
  static override args = {
    method: methodArg,
    mode: Args.string({ required: true, ignoreStdin: true, description: `One of ${MODES.join(', ')}.` }),
  }
  static override flags = {
    reason: reasonFlag,
    for: Flags.string({ helpValue: 'DURATION', summary: 'Go back to auto after this long, as 2h.' }),
    ...connectionFlags,
  }

  async run(): Promise<void> {
    const { args, flags } = await this.parse(FallbackMode)
    const { method } = args
    const mode = toMode(args.mode.toLowerCase())
    const why = {
      reason: flags.reason,
      author: author(),
      for: durationOf(flags, 'for'),
    }
    const order = await withOperator(flags, (operator) => operator.setMode(method, mode, why))
    this.show(
      { method, ...order },
      ({ until }) =>
        `${method} is now ${mode}${until ? `, until ${when(until)}` : ''}.\nRunning applications follow within seconds.`,
    )
  }
}
