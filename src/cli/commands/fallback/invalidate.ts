import { Flags } from '@oclif/core'
import { BaseCommand } from '../../base-command.js'
import { connectionFlags, yesFlag } from '../../flags.js'
import { author, methodArg, momentOf, reasonFlag, when, withOperator } from './shared.js'

export class FallbackInvalidate extends BaseCommand {
  static override summary = 'Stop serving all that a method stored in a period.'
  static override description =
    'A time is a duration ago, as 90m, or a date and time with its zone, as 2030-01-31T14:00Z. No table is scanned, so it takes effect within seconds at any size.'
  static override examples = [
    'cqlform fallback invalidate get_offer --since 1h --reason "wrong prices"',
    'cqlform fallback invalidate get_offer --since 2030-01-31T14:00Z --until 2030-01-31T15:00Z --reason "bad release" --yes',
  ]
  static override args = { method: methodArg }
  static override flags = {
    since: Flags.string({ required: true, helpValue: 'TIME', summary: 'When the period began.' }),
    until: Flags.string({ helpValue: 'TIME', summary: 'When it ended. By default, now.' }),
    reason: reasonFlag,
    yes: yesFlag,
    ...connectionFlags,
  }

  async run(): Promise<void> {
    const { args, flags } = await this.parse(FallbackInvalidate)
    const { method } = args
    const period = {
      since: await momentOf(flags.since, '--since'),
      until: flags.until ? await momentOf(flags.until, '--until') : undefined,
    }
    const invalidation = await withOperator(flags, async (operator) => {
      const { since, until } = await operator.resolvePeriod(method, period)
      await this.confirm(`Never again serve what ${method} stored from ${when(since)} to ${when(until)}?`, flags.yes)
      // Without --until, what is stored while the question waits belongs to the period too.
      return operator.invalidate(method, {
        since,
        until: period.until && until,
        reason: flags.reason,
        author: author(),
      })
    })
    this.show(
      { method, ...invalidation },
      ({ since, until }) =>
        `Invalidated what ${method} stored from ${when(since)} to ${when(until)}.\nRunning applications follow within seconds.`,
    )
  }
}
