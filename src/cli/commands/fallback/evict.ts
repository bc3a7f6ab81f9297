import { BaseCommand } from '../../base-command.js'
import { entryArgs, entryFlags, keyFrom, withOperator } from './shared.js'

export class FallbackEvict extends BaseCommand {
  static override summary = 'Remove one entry of a cached method. A call that is under way cannot bring it back.'
  static override examples = [`cqlform fallback evict get_offer '{"id": 1, "name": "Ann"}' 7`]
  static override args = entryArgs
  static override flags = entryFlags

  async run(): Promise<void> {
    const { args, flags } = await this.parse(FallbackEvict)
    const result = await withOperator(flags, async (operator, settings) => {
      const key = await keyFrom(args, flags, settings)
      return { method: args.method, key, evicted: await operator.evict(args.method, key) }
    })
    this.show(result, ({ method, evicted }) =>
      evicted ? `Evicted the entry of ${method}.` : `${method} has no such entry.`,
    )
  }
}
