import { hash } from 'node:crypto'
import pLimit from 'p-limit'
import type { Entry } from '../store/journal.js'
import { hasEnded, type RunRecord } from '../store/runs.js'
import type { Role, WorkerRow } from '../store/workers.js'
import type { Host } from './host.js'

const AT_ONCE = 32
/** No start takes this long from its entry to its run. */
const ORPHAN_AGE_MS = 3_600_000

export interface Sweeper<Memory> {
  /** Whether to read this page. */
  reads(worker: WorkerRow, page: number): boolean
  /** Whether what was remembered of the entry last time makes it safe to skip. */
  skips(entry: Entry, memory: Memory | undefined): boolean
  /** Looks after a live run, and says what to remember of it. */
  attend(record: RunRecord, memory: Memory | undefined): Promise<Memory | undefined>
  /** Called before an ended run leaves the journal. */
  beforeSettling?(record: RunRecord): Promise<unknown>
}

/** Shares things out among the live workers of a role. It only saves work, so they need not agree. */
export function sharesOf(id: string, role: Role, workers: readonly WorkerRow[]): (name: string) => boolean {
  const peers = workers.filter((worker) => worker.role === role && worker.isAlive)
  return (name) => (peers[hash('sha256', name, 'buffer').readUInt32BE() % peers.length]?.id ?? id) === id
}

/** Goes through journal pages, clears away what is over, and returns what to remember for the next sweep. */
export async function sweep<Memory>(
  host: Host,
  workers: readonly WorkerRow[],
  memories: ReadonlyMap<string, Memory>,
  sweeper: Sweeper<Memory>,
): Promise<Map<string, Memory>> {
  const { runs, journal } = host.tables
  const limit = pLimit(AT_ONCE)
  const kept = new Map<string, Memory>()

  const look = async (worker: WorkerRow, entry: Entry): Promise<Memory | undefined> => {
    if (host.phase !== 'open') return undefined
    if (sweeper.skips(entry, memories.get(entry.id))) return memories.get(entry.id)
    const record = await runs.load(entry.key)
    if (record && !hasEnded(record)) return sweeper.attend(record, memories.get(entry.id))
    if (record) await sweeper.beforeSettling?.(record)
    if (record || !worker.isAlive || entry.writtenAt < Date.now() - ORPHAN_AGE_MS) host.settler.settle(entry, record)
    return undefined
  }
  const remember = async (worker: WorkerRow, entry: Entry): Promise<void> => {
    const memory = await look(worker, entry)
    if (memory !== undefined) kept.set(entry.id, memory)
  }
  const sweepPage = async (worker: WorkerRow, page: number): Promise<boolean> => {
    if (!sweeper.reads(worker, page)) return false
    const entries = await limit(() => journal.read(worker.id, page))
    // One run that cannot be read or moved must not hold up the others.
    await Promise.all(entries.map((entry) => limit(remember, worker, entry).catch(host.report)))
    return entries.length === 0
  }
  const sweepWorker = async (worker: WorkerRow): Promise<void> => {
    const areEmpty = await Promise.all(worker.pages.map((page) => sweepPage(worker, page)))
    if (!worker.isAlive && areEmpty.every(Boolean)) await host.tables.workers.remove(worker.id)
  }

  await Promise.all(workers.map(sweepWorker))
  return kept
}
