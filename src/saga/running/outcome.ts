import { type Backoff, backoffDelay } from '../../base/backoff.js'
import { CqlformError } from '../../base/diagnostic.js'
import type { Saga } from '../../declare/saga.js'
import { findFact } from '../core/facts.js'
import { isStuck, progressOf, type StepProgress } from '../core/progress.js'
import type { SagaOutcome } from '../handlers.js'
import { hasEnded, type RunRecord } from '../store/runs.js'
import { Bell } from './bell.js'
import { closedError, type Host } from './host.js'
import { resultsOf } from './invoke.js'
import type { Begun } from './starting.js'

const POLLING: Backoff = { initialMs: 50, maxMs: 2000, factor: 2, jitter: 0.25 }

/** Whether a caller has something to hear: that it completed, that all is undone, or that undoing is stuck. */
export function hasAnswer(record: RunRecord): boolean {
  const outcome = findFact(record.agreed, 'decided')?.outcome
  return outcome === 'completed' || hasEnded(record) || (outcome !== undefined && stuckStep(record) !== undefined)
}

export function notFound(saga: string, key: string): CqlformError {
  return new CqlformError({ code: 'saga-not-found', message: `The saga ${saga} has no run with the key "${key}".` })
}

export async function awaitOutcome(
  host: Host,
  saga: Saga,
  key: string,
  begin: () => Promise<Begun>,
  signal: AbortSignal | undefined,
): Promise<SagaOutcome> {
  // Listening starts first, since the news may come before the start's own reply.
  const bell = new Bell()
  const bells = host.waiters.get(key) ?? new Set()
  host.waiters.set(key, bells.add(bell))
  signal?.addEventListener('abort', bell.ring)
  try {
    const begun = await begin()
    let { record, driven } = begun
    let isFresh = false
    void driven?.then((last) => {
      ;[record, driven, isFresh] = [last, undefined, true]
      bell.ring()
    })
    for (let polls = 1; !hasAnswer(record); polls++) {
      signal?.throwIfAborted()
      if (host.phase === 'closed') throw closedError()
      await bell.wait(driven ? Infinity : backoffDelay(POLLING, polls))
      if (driven || isFresh || signal?.aborted || (host.phase as string) === 'closed') isFresh = false
      else record = await reload(host, record)
    }
    return outcomeOf(saga, record)
  } finally {
    signal?.removeEventListener('abort', bell.ring)
    bells.delete(bell)
    if (bells.size === 0) host.waiters.delete(key)
  }
}

async function reload(host: Host, { key, header }: RunRecord): Promise<RunRecord> {
  const record = await host.tables.runs.load(key)
  if (record?.header.run !== header.run) throw notFound(host.tables.name, key)
  return record
}

function stuckStep({ graph, facts }: RunRecord): StepProgress | undefined {
  return [...progressOf(graph, facts).steps.values()].find(isStuck)
}

function outcomeOf(saga: Saga, record: RunRecord): SagaOutcome {
  const { key } = record
  const decided = findFact(record.agreed, 'decided')
  if (decided?.outcome === 'completed')
    return { status: 'completed', key, results: resultsOf(saga, record, () => true) }
  if (hasEnded(record)) return { status: 'compensated', key, cause: decided?.cause, reason: decided?.reason ?? '' }
  const stuck = stuckStep(record)
  throw new CqlformError({
    code: 'saga-stuck',
    object: saga.name,
    message: `The run "${key}" of the saga ${saga.name} failed, and compensating "${stuck?.step.name}" keeps failing: ${stuck?.compensationFailure?.error}`,
  })
}
