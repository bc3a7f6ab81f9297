import { formatDuration } from '../../../base/duration.js'
import type { MethodSummary } from '../../../fallback/operator.js'
import { columns, hanging, lines, paragraphs, type Style } from '../../../report/style.js'
import { BaseCommand } from '../../base-command.js'
import { connectionFlags } from '../../flags.js'
import { when, withOperator } from './shared.js'

export class FallbackList extends BaseCommand {
  static override summary = 'List cached methods, with their modes and invalidated periods.'
  static override examples = ['cqlform fallback list --keyspace shop']
  static override flags = connectionFlags

  async run(): Promise<void> {
    const { flags } = await this.parse(FallbackList)
    const found = await withOperator(flags, async (operator, { keyspace }) => ({
      keyspace,
      methods: await operator.list(),
    }))
    this.show(found, ({ keyspace, methods }, style) => {
      if (methods.length === 0) return `No cached method has a table in ${keyspace}.`
      const rows = methods.flatMap(({ method, tables, order }) =>
        tables.map(({ name, ttlSeconds }) => [method, name, formatDuration(ttlSeconds * 1000), order?.mode ?? 'auto']),
      )
      return paragraphs([
        columns(style, ['METHOD', 'TABLE', 'TTL', 'MODE'], rows),
        lines(methods.flatMap((each) => rulesOf(each, style))),
      ])
    })
  }
}

function rulesOf({ method, order, invalidations }: MethodSummary, style: Style): string[] {
  const rules = [
    ...(order ? [{ ...order, what: `is ${order.mode}${order.until ? ` until ${when(order.until)}` : ''}` }] : []),
    ...invalidations.map((each) => ({ ...each, what: `is invalid from ${when(each.since)} to ${when(each.until)}` })),
  ]
  return rules.map(({ what, reason, author, setAt }) =>
    hanging(style, `${method} `, `${what}: ${reason} (${author}, ${when(setAt)})`),
  )
}
