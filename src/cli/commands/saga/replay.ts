import { Flags } from '@oclif/core'
import { listed, plural } from '../../../base/text.js'
import { BaseCommand } from '../../base-command.js'
import { connectionFlags, durationOf, repeatable, yesFlag } from '../../flags.js'
import { momentOf } from '../fallback/shared.js'
import { sagaArg, withOperator } from './shared.js'

export class SagaReplay extends BaseCommand {
  static override summary = "Have a service that lost data repeat its steps' calls of a period."
  static override description =
    'The service skips what it still has, so a period that is too long does no harm. A time is a duration ago, as 90m, or a date and time with its zone, as 2030-01-31T14:00Z.'
  static override examples = ['cqlform saga replay purchase --step reserve,charge --since 6h']
  static override args = { saga: sagaArg }
  static override flags = {
    step: Flags.string({
      ...repeatable,
      required: true,
      delimiter: ',',
      helpValue: 'NAME',
      summary: "The service's steps.",
    }),
    since: Flags.string({ required: true, helpValue: 'TIME', summary: 'A time before the first lost write.' }),
    until: Flags.string({ helpValue: 'TIME', summary: 'A time after the last lost write. By default, now.' }),
    timeout: Flags.string({
      default: '30s',
      helpValue: 'DURATION',
      summary: 'How long to wait for a process to take it.',
    }),
    yes: yesFlag,
    ...connectionFlags,
  }

  async run(): Promise<void> {
    const { args, flags } = await this.parse(SagaReplay)
    const options = {
      steps: flags.step,
      from: await momentOf(flags.since, '--since'),
      to: flags.until ? await momentOf(flags.until, '--until') : undefined,
      timeout: durationOf(flags, 'timeout'),
    }
    const report = await withOperator(flags, async (operator) => {
      await this.confirm(`Call ${listed(flags.step)} again for each ${args.saga} in that period?`, flags.yes)
      return operator.replay(args.saga, options)
    })
    this.show(report, ({ sagas, calls }) => `Repeated ${plural(calls, 'call')} of ${plural(sagas, 'saga')}.`)
  }
}
