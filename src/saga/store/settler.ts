import { groupBy } from '../../base/collections.js'
import { sharedRun } from '../../runtime/shared-run.js'
import { findFact } from '../core/facts.js'
import type { EndedRun } from './ended.js'
import type { Entry } from './journal.js'
import type { RunRecord } from './runs.js'
import type { SagaTables } from './tables.js'

const DELAY_MS = 100
const MOST_AT_ONCE = 1000

/**
 * Moves ended runs from the journal to the list of ended runs, many at a time and off the caller's path. What it
 * loses stays in the journal, where a sweep finds it.
 */
export class Settler {
  readonly #tables: SagaTables
  readonly #onError: (error: unknown) => void
  readonly #waiting: { readonly entry: Entry; readonly ended: EndedRun | undefined }[] = []
  #timer: NodeJS.Timeout | undefined

  /** Never rejects. */
  readonly flush = sharedRun(() => this.#write().catch(this.#onError))

  constructor(tables: SagaTables, onError: (error: unknown) => void) {
    this.#tables = tables
    this.#onError = onError
  }

  /** Without a record, the entry is only removed. */
  settle(entry: Entry, record?: RunRecord): void {
    this.#waiting.push({ entry, ended: record && endedRunOf(record) })
    this.#timer ??= setTimeout(() => void this.flush(), DELAY_MS).unref()
  }

  async #write(): Promise<void> {
    clearTimeout(this.#timer)
    this.#timer = undefined
    const all = this.#waiting.splice(0)
    for (let start = 0; start < all.length; start += MOST_AT_ONCE) {
      const some = all.slice(start, start + MOST_AT_ONCE)
      await this.#tables.ended.add(some.flatMap(({ ended }) => ended ?? []))
      const pages = groupBy(
        some.map(({ entry }) => entry),
        ({ worker, page }) => `${worker} ${page}`,
      )
      await Promise.all([...pages.values()].map((entries) => this.#tables.journal.remove(entries)))
    }
  }
}

function endedRunOf({ key, header, facts }: RunRecord): EndedRun | undefined {
  const [decided, ended] = [findFact(facts, 'decided'), findFact(facts, 'ended')]
  if (!decided || !ended) return undefined
  const { startedAt, retentionMs } = header
  return { key, outcome: decided.outcome, startedAt, endedAt: ended.at, expiresAt: ended.at + retentionMs }
}
