import { Flags } from '@oclif/core'
import { groupBy } from '../../../base/collections.js'
import { formatDuration } from '../../../base/duration.js'
import type { StoredRow } from '../../../fallback/store/inspect.js'
import { lines, paragraphs, type Style } from '../../../report/style.js'
import { BaseCommand } from '../../base-command.js'
import { entryArgs, entryFlags, keyFrom, when, withOperator } from './shared.js'

export class FallbackShow extends BaseCommand {
  static override summary = "Show one entry of a cached method or, with no arguments, its table's first few."
  static override examples = [
    `cqlform fallback show get_offer '{"id": 1, "name": "Ann"}' 7`,
    'cqlform fallback show get_offer',
  ]
  static override args = entryArgs
  static override flags = {
    limit: Flags.integer({
      min: 1,
      max: 20_000,
      default: 20,
      helpValue: 'N',
      summary: 'At most this many entries, or items of one.',
    }),
    ...entryFlags,
  }

  async run(): Promise<void> {
    const { args, flags } = await this.parse(FallbackShow)
    const { method } = args
    const rows = await withOperator(flags, async (operator, settings) => {
      const isOne = flags.key !== undefined || Boolean(args.argument?.length)
      return operator.show(method, isOne ? await keyFrom(args, flags, settings) : undefined, flags.limit)
    })
    this.show({ method, rows }, (shown, style) => {
      const entries = [...groupBy(shown.rows, ({ table, key }) => table + key).values()]
      return paragraphs(entries.map((entry) => describe(shown.method, entry, style))) || 'Nothing is stored.'
    })
  }
}

function describe(method: string, rows: readonly StoredRow[], { paint }: Style): string {
  const [{ table, key, args }] = rows as [StoredRow]
  return lines([
    paint.bold(`${method}(${args.join(', ')})`),
    paint.dim(`  key ${key} in ${table}`),
    ...rows.flatMap(({ kind, value, covers, askedAt, expiresInSeconds, invalidated }) => {
      const expiry = expiresInSeconds === undefined ? '' : `, expires in ${formatDuration(expiresInSeconds * 1000)}`
      const mark = invalidated ? paint.red(' (invalidated)') : ''
      const times = `asked ${when(askedAt)}${expiry}${mark}`
      if (covers) return [`  covers ${covers.join(' to ')}, ${times}`]
      return kind === 'item' ? [`  ${value}${mark}`] : [`  ${times}`, `  ${value}`]
    }),
  ])
}
