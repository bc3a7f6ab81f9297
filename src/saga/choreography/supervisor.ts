import type { Call } from '../core/decide.js'
import type { Host, Part } from '../running/host.js'
import { failureReport } from '../running/invoke.js'
import { silenceEndsAt, UNANSWERED } from '../running/silence.js'
import { sharesOf, sweep } from '../running/sweep.js'
import { Worker } from '../running/worker.js'
import type { RunRecord } from '../store/runs.js'
import { advance, outcomeToAnnounce, publish } from './advance.js'

/** Watches every choreographed run, and acts when a service has been silent for too long or an operator has asked. */
export class Supervisor implements Part {
  readonly #host: Host
  readonly #worker: Worker
  /** By journal entry, the time before which its run cannot be overdue. */
  #quietUntil = new Map<string, number>()
  #isNudged = false
  #sweepSoon = (): void => {}

  constructor(host: Host) {
    this.#host = host
    this.#worker = new Worker(host, 'supervisor')
  }

  async open(): Promise<void> {
    await this.#worker.tenure()
    this.#sweepSoon = this.#host.every(() => this.#sweep(), { now: true })
  }

  nudge(): void {
    this.#isNudged = true
    this.#sweepSoon()
  }

  release(): Promise<void> {
    return this.#worker.resign()
  }

  async #sweep(): Promise<void> {
    const host = this.#host
    const { id } = await this.#worker.tenure()
    const workers = await host.tables.workers.list()
    const isMine = sharesOf(id, 'supervisor', workers)
    const isNudged = this.#isNudged
    this.#isNudged = false
    const watched = workers.filter((worker) => worker.role !== 'controller' && isMine(worker.id))
    this.#quietUntil = await sweep(host, watched, isNudged ? new Map<string, number>() : this.#quietUntil, {
      reads: () => true,
      // Most runs are over before they are old enough to be read.
      skips: ({ writtenAt }, until = writtenAt + host.intervalMs) => !isNudged && Date.now() < until,
      attend: async (record) => (record.header.mode === 'choreographed' ? this.#attend(record) : undefined),
      beforeSettling: (record) =>
        Promise.all(outcomeToAnnounce(record).map((fact) => host.messages.announce(record, fact))),
    })
  }

  async #attend(loaded: RunRecord): Promise<number> {
    const host = this.#host
    let advanced = await advance(host, loaded)
    const isOverdue = (call: Call): boolean => Date.now() >= silenceEndsAt(host, call)
    const reports = advanced.calls.filter(isOverdue).map((call) => failureReport(call, 'timed-out', UNANSWERED))
    if (reports.length > 0) {
      const reported = await host.tables.runs.append(advanced.record, reports)
      host.stored(reported, reports)
      const current = await host.tables.runs.load(loaded.key)
      if (current?.header.run !== loaded.header.run) return 0
      advanced = await advance(host, current)
    }
    const { record, calls, hasDecided } = advanced
    const isHurried = record.agreed.some(
      (fact) => fact.kind === 'hurried' && calls.some(({ dueAt }) => dueAt === fact.at),
    )
    if (reports.length > 0 || hasDecided || isHurried) await publish(host, advanced, reports)
    // A call that is not due yet may be made, and go unanswered, before the next of these deadlines.
    const soonest = Date.now() + Math.min(...record.graph.map(({ timeoutMs }) => timeoutMs))
    return Math.min(soonest, ...calls.map((call) => silenceEndsAt(host, call)))
  }
}
