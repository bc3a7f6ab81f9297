import { type Call, decide } from '../core/decide.js'
import { type Fact, findFact } from '../core/facts.js'
import type { Host } from '../running/host.js'
import { entryOf, hasEnded, type RunRecord } from '../store/runs.js'

export interface Advanced {
  readonly record: RunRecord
  readonly calls: readonly Call[]
  readonly hasDecided: boolean
}

/**
 * Stores whatever decisions a run needs, and says which calls it then waits for. Any process may do this at any time.
 * Everyone writes before they read, so of a report and a decision that cross, at least one side sees the other.
 */
export async function advance(host: Host, from: RunRecord): Promise<Advanced> {
  const { runs } = host.tables
  let record = from
  let seesEveryStart = false
  let hasDecided = false
  for (;;) {
    const { graph, facts, header } = record
    const { decisions, calls } = decide({ graph, facts, startedAt: header.startedAt, now: Date.now(), seesEveryStart })
    if (decisions.length === 0 && (calls.length > 0 || hasEnded(record))) return { record, calls, hasDecided }
    const stored = decisions.length > 0 ? await runs.commit(record, decisions) : record
    hasDecided = true
    if (stored) host.stored(stored, decisions)
    if (stored && hasEnded(stored)) return { record: stored, calls: [], hasDecided }
    seesEveryStart = findFact((stored ?? record).agreed, 'decided') !== undefined
    const current = await runs.load(record.key, stored ? 'quorum' : 'serial')
    if (current?.header.run !== header.run) return { record, calls: [], hasDecided: false }
    record = current
  }
}

/** The outcome, once a caller can be told it. */
export function outcomeToAnnounce(record: RunRecord): Fact[] {
  const decided = findFact(record.agreed, 'decided')
  return decided && (decided.outcome === 'completed' || hasEnded(record)) ? [decided] : []
}

/** Puts on the channel all that follows from a run's state. There is no outbox: doing it twice only repeats messages. */
export async function publish(host: Host, { record, calls }: Advanced, reports: readonly Fact[] = []): Promise<void> {
  const { messages } = host
  await Promise.all([
    ...calls.map((call) => messages.command(record, call)),
    ...[...reports, ...outcomeToAnnounce(record)].map((fact) => messages.announce(record, fact)),
  ])
  if (hasEnded(record)) host.settler.settle(entryOf(record), record)
}
