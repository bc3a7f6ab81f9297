import { CqlformError } from '../../base/diagnostic.js'
import type { Saga } from '../../declare/saga.js'
import type { StepGraph } from '../core/graph.js'
import { FORMAT } from '../core/stored.js'
import type { StartOptions, StartSaga } from '../handlers.js'
import type { Header, RunRecord } from '../store/runs.js'
import { closedError, type Host } from './host.js'
import { awaitOutcome } from './outcome.js'
import type { Tenure } from './tenure.js'
import type { Worker } from './worker.js'

const LONGEST_KEY_BYTES = 512

export interface Starting {
  readonly host: Host
  readonly saga: Saga
  readonly worker: Worker
  readonly mode: Header['mode']
  readonly graph: () => StepGraph
}

export interface Started {
  readonly record: RunRecord
  /** The tenure under which this call created the run. None, if it joined one. */
  readonly tenure?: Tenure
}

export interface Begun {
  readonly record: RunRecord
  /** While this process drives the run, there is no need to poll for it. */
  readonly driven?: Promise<RunRecord>
}

/** Stores a new run, or finds the one that has the key. */
export async function storeRun(starting: Starting, key: string, input: unknown): Promise<Started> {
  const { host, saga, worker, mode } = starting
  checkKey(key)
  if (host.phase !== 'open') throw closedError()
  const graph = starting.graph()
  let encoded = host.inputs.encode(key, input)
  let mayLackEntry = false
  for (;;) {
    const tenure = await worker.tenure()
    const [entry, isCurrent] = await Promise.all([tenure.enter(key), encoded.isCurrent()])
    if (!isCurrent) encoded = host.inputs.encode(key, input)
    if (!isCurrent || !tenure.holds()) {
      host.settler.settle(entry)
      continue
    }
    const { bytes, fingerprint } = encoded
    const { id: run, page, writtenAt: startedAt } = entry
    const { retentionMs } = saga
    const header: Header = { format: FORMAT, run, worker: tenure.id, page, mode, startedAt, retentionMs, fingerprint }
    const record = await host.tables.runs.create(key, header, graph, bytes)
    if (record.header.run === run) {
      if (tenure.holds()) return { record, tenure }
      // A sweep may have dropped the entry just before the run was stored. Joining the run writes another.
      mayLackEntry = true
      continue
    }
    if (record.facts.length > 0 && !mayLackEntry) host.settler.settle(entry)
    if (record.header.fingerprint === fingerprint) return { record }
    throw new CqlformError({
      code: 'saga-key-reused',
      object: saga.name,
      message: `The key "${key}" of the saga ${saga.name} was started with another input.`,
    })
  }
}

export function startFunction(
  host: Host,
  saga: Saga,
  begin: (key: string, input: unknown) => Promise<Begun>,
): StartSaga<unknown, never> {
  const run = async (key: string, input: unknown, { signal }: StartOptions = {}): Promise<never> => {
    signal?.throwIfAborted()
    return (await awaitOutcome(host, saga, key, () => begin(key, input), signal)) as never
  }
  return Object.assign(run, { start: async (key: string, input: unknown) => void (await begin(key, input)) })
}

function checkKey(key: unknown): void {
  const problem =
    typeof key !== 'string' || key === ''
      ? 'must be text that is not empty'
      : Buffer.byteLength(key) > LONGEST_KEY_BYTES
        ? `may take at most ${LONGEST_KEY_BYTES} bytes`
        : /[\0\p{Surrogate}]/u.test(key)
          ? 'may hold no NUL and no lone surrogate'
          : undefined
  if (problem) throw new CqlformError({ code: 'invalid-saga-key', message: `A saga's key ${problem}.` })
}
