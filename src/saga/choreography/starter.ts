import type { Saga } from '../../declare/saga.js'
import type { Subscription } from '../channel/channel.js'
import { graphSource } from '../running/graphs.js'
import type { Host, Part } from '../running/host.js'
import { type Begun, type Starting, storeRun } from '../running/starting.js'
import { Worker } from '../running/worker.js'
import { advance, publish } from './advance.js'

/** Stores choreographed runs and sends their first commands. */
export class Starter implements Part {
  readonly #starting: Starting
  readonly #starts = new Set<Promise<unknown>>()
  #news: Subscription | undefined

  constructor(host: Host, saga: Saga) {
    const graph = graphSource(host, saga)
    graph()
    this.#starting = { host, saga, mode: 'choreographed', graph, worker: new Worker(host, 'starter') }
  }

  async open(): Promise<void> {
    const { host, worker } = this.#starting
    this.#news = await host.messages.onNews('outcomes', host.wake, host.report)
    await worker.tenure()
  }

  readonly begin = (key: string, input: unknown): Promise<Begun> => {
    const start = this.#begin(key, input).finally(() => this.#starts.delete(start))
    this.#starts.add(start)
    return start
  }

  async drain(): Promise<void> {
    await Promise.allSettled(this.#starts)
  }

  async release(): Promise<void> {
    await Promise.all([this.#starting.worker.resign(), this.#news?.stop()])
  }

  async #begin(key: string, input: unknown): Promise<Begun> {
    const { host } = this.#starting
    const { record } = await storeRun(this.#starting, key, input)
    // A repeated start sends the first commands again, in case its first try died before it could.
    if (record.header.mode === 'choreographed' && record.facts.length === 0) {
      // The run is stored, so a broker that is down only delays it until a supervisor sends the commands.
      await advance(host, record)
        .then((advanced) => publish(host, advanced))
        .catch(host.report)
    }
    return { record }
  }
}
