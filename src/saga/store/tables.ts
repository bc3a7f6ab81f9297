import { EndedRuns } from './ended.js'
import { type Entry, Journal } from './journal.js'
import { Registry } from './registry.js'
import { Replays } from './replays.js'
import { Runs } from './runs.js'
import type { Store } from './store.js'
import { Workers } from './workers.js'

/** All that is stored for one saga. Its name is enough to open it. */
export interface SagaTables {
  readonly name: string
  readonly runs: Runs
  readonly journal: Journal
  readonly workers: Workers
  readonly ended: EndedRuns
  readonly registry: Registry
  readonly replays: Replays
}

export function openTables(store: Store, name: string): SagaTables {
  return {
    name,
    runs: new Runs(store, name),
    journal: new Journal(store),
    workers: new Workers(store, name),
    ended: new EndedRuns(store, name),
    registry: new Registry(store, name),
    replays: new Replays(store, name),
  }
}

/** One entry for each key that may be live. */
export async function liveEntries({ workers, journal }: SagaTables): Promise<Entry[]> {
  const pages = (await workers.list()).flatMap(({ id, pages }) => pages.map((page) => journal.read(id, page)))
  const entries = (await Promise.all(pages)).flat().sort((a, b) => b.writtenAt - a.writtenAt)
  return [...new Map(entries.map((entry) => [entry.key, entry])).values()]
}
