import { CqlformError } from '../../base/diagnostic.js'
import { type Duration, toMilliseconds } from '../../base/duration.js'
import { listed } from '../../base/text.js'
import { findFact } from '../core/facts.js'
import { SAGA_STATES, type SagaState, sagaStateOf } from '../core/state.js'
import type { RunRecord } from '../store/runs.js'
import { liveEntries, type SagaTables } from '../store/tables.js'

const CHUNK = 100

export interface ListOptions {
  /** By default, all. */
  readonly states?: readonly SagaState[]
  /** A live saga's age counts from its start, and an ended one's from its end. */
  readonly olderThan?: Duration
  readonly newerThan?: Duration
  /** Default: 50. */
  readonly limit?: number
}

export interface SagaSummary {
  readonly saga: string
  readonly key: string
  readonly state: SagaState
  readonly startedAt: Date
  readonly endedAt: Date | undefined
}

export function summaryOf(saga: string, { key, header, graph, facts }: RunRecord): SagaSummary {
  const ended = findFact(facts, 'ended')
  const times = { startedAt: new Date(header.startedAt), endedAt: ended && new Date(ended.at) }
  return { saga, key, state: sagaStateOf(graph, facts), ...times }
}

/** Live sagas first, then the ended ones, each with the newest first. */
export function compareSummaries(a: SagaSummary, b: SagaSummary): number {
  return (
    Number(!!a.endedAt) - Number(!!b.endedAt) || Number(b.endedAt ?? b.startedAt) - Number(a.endedAt ?? a.startedAt)
  )
}

export async function listRuns(tables: SagaTables, options: ListOptions): Promise<SagaSummary[]> {
  const { states = SAGA_STATES, limit = 50, olderThan, newerThan } = options
  const unknown = states.find((state) => !SAGA_STATES.includes(state))
  if (unknown !== undefined || !(limit >= 1)) {
    const message = unknown ? `"${unknown}" is not one of ${listed(SAGA_STATES)}.` : 'The limit must be at least 1.'
    throw new CqlformError({ code: 'invalid-saga', message })
  }
  const ago = (age: Duration, name: string): number => Math.max(0, Math.floor(Date.now() - toMilliseconds(age, name)))
  const from = newerThan === undefined ? 0 : ago(newerThan, 'newerThan')
  const to = olderThan === undefined ? Number.MAX_SAFE_INTEGER - 1 : ago(olderThan, 'olderThan')
  const outcomes = states.filter((state) => state === 'completed' || state === 'compensated')
  const found = new Map<string, SagaSummary>()
  let live = 0

  // Runs that have only just ended are still in the journal, so it is read whichever states are wanted.
  const entries = (await liveEntries(tables)).filter(({ writtenAt }) => writtenAt <= to)
  const wantsLive = outcomes.length < states.length
  const candidates = wantsLive ? entries : entries.slice(0, CHUNK)
  for (let start = 0; start < candidates.length && live < limit; start += CHUNK) {
    const records = await Promise.all(candidates.slice(start, start + CHUNK).map(({ key }) => tables.runs.load(key)))
    for (const summary of records.flatMap((record) => (record ? [summaryOf(tables.name, record)] : []))) {
      const time = Number(summary.endedAt ?? summary.startedAt)
      if (!states.includes(summary.state) || time < from || time > to) continue
      found.set(summary.key, summary)
      if (!summary.endedAt) live++
    }
  }

  if (live < limit) {
    let ended = 0
    for await (const { key, outcome, startedAt, endedAt } of tables.ended.read({ outcomes, from, to, order: 'DESC' })) {
      found.set(key, {
        saga: tables.name,
        key,
        state: outcome,
        startedAt: new Date(startedAt),
        endedAt: new Date(endedAt),
      })
      if (++ended >= limit) break
    }
  }
  return [...found.values()].sort(compareSummaries).slice(0, limit)
}
