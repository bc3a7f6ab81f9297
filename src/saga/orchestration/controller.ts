import { CqlformError } from '../../base/diagnostic.js'
import type { Saga } from '../../declare/saga.js'
import { invalidSaga } from '../../declare/saga-steps.js'
import type { Subscription } from '../channel/channel.js'
import { graphSource } from '../running/graphs.js'
import type { Host, Part } from '../running/host.js'
import type { LocalSteps } from '../running/local-steps.js'
import { type Begun, type Starting, storeRun } from '../running/starting.js'
import { sharesOf, sweep } from '../running/sweep.js'
import type { Tenure } from '../running/tenure.js'
import { Worker } from '../running/worker.js'
import { ownerOf, type RunRecord } from '../store/runs.js'
import type { WorkerRow } from '../store/workers.js'
import { Drive } from './drive.js'

/** Starts orchestrated runs and drives them, and takes over those whose controller has died. */
export class Controller implements Part {
  readonly #host: Host
  readonly #steps: LocalSteps
  readonly #starting: Starting
  readonly #drives = new Map<string, Drive>()
  /** The starts that have not yet reached their drive, each with its key. */
  readonly #starts = new Map<Promise<Begun>, string>()
  /** By journal entry, the owner that its run had at the last sweep. */
  #owners = new Map<string, string>()
  #news: Subscription | undefined

  constructor(host: Host, saga: Saga, steps: LocalSteps) {
    const graph = graphSource(host, saga, steps)
    graph()
    this.#host = host
    this.#steps = steps
    this.#starting = { host, saga, mode: 'orchestrated', graph, worker: new Worker(host, 'controller') }
  }

  async open(): Promise<void> {
    const host = this.#host
    await this.#starting.worker.tenure()
    if (host.hasChannel) {
      this.#news = await host.messages.onNews('reports', (key) => this.#drives.get(key)?.refresh(), host.report)
    }
    host.every(() => this.#sweep(), { now: true })
    // Apart from the sweep, which waits for Cassandra just when a tenure is most likely to lapse.
    host.every(() => Promise.resolve(this.#drives.forEach((drive) => drive.checkTenure())))
  }

  readonly begin = async (key: string, input: unknown): Promise<Begun> => {
    const start = storeRun(this.#starting, key, input).then(({ record, tenure }) => ({
      record,
      driven: tenure && this.#drive(tenure, record).answered,
    }))
    this.#starts.set(start, key)
    try {
      return await start
    } finally {
      this.#starts.delete(start)
    }
  }

  nudge(): void {
    for (const drive of this.#drives.values()) drive.refresh()
  }

  async drain(untilMs: number): Promise<void> {
    await Promise.allSettled(this.#starts.keys())
    const drives = [...this.#drives.values()]
    for (const drive of drives) drive.stopAt(untilMs)
    await Promise.all(drives.map(({ finished }) => finished))
  }

  async release(): Promise<void> {
    for (const drive of this.#drives.values()) drive.stopAt(0)
    await Promise.all([this.#starting.worker.resign(), this.#news?.stop()])
  }

  #drive(tenure: Tenure, record: RunRecord): Drive {
    const drive = new Drive(this.#host, this.#steps, tenure, record)
    this.#drives.set(record.key, drive)
    void drive.finished.then(() => this.#drives.get(record.key) === drive && this.#drives.delete(record.key))
    return drive
  }

  async #sweep(): Promise<void> {
    const tenure = await this.#starting.worker.tenure()
    const workers = await this.#host.tables.workers.list()
    const others = new Set(workers.filter(({ id, isAlive }) => isAlive && id !== tenure.id).map(({ id }) => id))
    const starting = new Set(this.#starts.values())
    const isMine = sharesOf(tenure.id, 'controller', workers)
    const controllers = workers.filter(({ role }) => role === 'controller')
    this.#owners = await sweep(this.#host, controllers, this.#owners, {
      reads: ({ id }) => !others.has(id),
      skips: ({ key, worker }, owner) => {
        // Nobody else reads our pages, so we clear away the entry of a start that joined another controller's run.
        const isLeftToOwner = worker !== tenure.id && owner !== undefined && others.has(owner)
        return !tenure.holds() || this.#drives.has(key) || starting.has(key) || isLeftToOwner
      },
      attend: async (record, lastOwner) => {
        if (record.header.mode !== 'orchestrated') return undefined
        const owner = ownerOf(record)
        // Another controller's share is left to it for one sweep, so that they do not all contend for each run.
        const isDue = isMine(record.key) || owner === lastOwner
        if (owner === tenure.id || (isDue && (await this.#isDead(owner, workers)))) await this.#adopt(tenure, record)
        return owner
      },
    })
  }

  /** A worker that the sweep's list lacks may have started since. */
  async #isDead(id: string, listed: readonly WorkerRow[]): Promise<boolean> {
    const isIt = (worker: WorkerRow): boolean => worker.id === id
    return !(listed.find(isIt) ?? (await this.#host.tables.workers.list()).find(isIt))?.isAlive
  }

  async #adopt(tenure: Tenure, record: RunRecord): Promise<void> {
    const host = this.#host
    const { key, graph } = record
    const isTaken = (): boolean => this.#drives.has(key) || [...this.#starts.values()].includes(key)
    if (!tenure.holds() || (ownerOf(record) === tenure.id && isTaken())) return
    const lacking = graph.find(({ name, joined }) => !this.#steps.has(name) && !(joined && host.hasChannel))
    if (lacking) {
      const message = `the run "${key}" has the step "${lacking.name}", which this process cannot call.`
      throw new CqlformError(invalidSaga(host.tables.name, message, 'Add it with extendSaga, and give it a handler.'))
    }
    const adopted = { kind: 'adopted', at: Date.now(), worker: tenure.id } as const
    const isStored = (await host.tables.runs.commit(record, [adopted])) !== undefined
    if (isStored) host.stored(record, [adopted])
    // Only a read made after the owner was seen dead has all of its reports.
    const current = await host.tables.runs.load(key, isStored ? 'quorum' : 'serial')
    await host.inputs.confirm()
    const isOurs = current && ownerOf(current) === tenure.id && !this.#drives.has(key)
    if (isOurs && host.phase === 'open') this.#drive(tenure, current)
  }
}
