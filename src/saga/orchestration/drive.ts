import { type Call, decide } from '../core/decide.js'
import { findFact, identityOf, type Report } from '../core/facts.js'
import { Bell } from '../running/bell.js'
import type { Host } from '../running/host.js'
import { failureReport, type Invocation, invoke } from '../running/invoke.js'
import type { LocalSteps } from '../running/local-steps.js'
import { hasAnswer } from '../running/outcome.js'
import { silenceEndsAt, UNANSWERED } from '../running/silence.js'
import type { Tenure } from '../running/tenure.js'
import { entryOf, hasEnded, ownerOf, type RunRecord } from '../store/runs.js'

/** Takes one run to its end, for as long as this process owns it. */
export class Drive {
  /** The run when its callers have their answer, or as it stood when this process let go of it. */
  readonly answered: Promise<RunRecord>
  /** Never rejects. A run that was let go because of an error is found again by the next sweep. */
  readonly finished: Promise<void>

  readonly #host: Host
  readonly #steps: LocalSteps
  readonly #tenure: Tenure
  readonly #bell = new Bell()
  /** By step. A step has one call at a time, so a compensation waits for the call that it undoes. */
  readonly #calling = new Map<string, { readonly call: Call; readonly invocation: Invocation }>()
  /** By step, the last command that went to a service that joined. */
  readonly #commanded = new Map<string, string>()
  #record: RunRecord
  #unsaved: Report[] = []
  #isStale = false
  #stopAt = Infinity
  #answer: (record: RunRecord) => void = () => {}

  constructor(host: Host, steps: LocalSteps, tenure: Tenure, record: RunRecord) {
    this.#host = host
    this.#steps = steps
    this.#tenure = tenure
    this.#record = record
    this.answered = new Promise((resolve) => (this.#answer = resolve))
    this.finished = this.#drive()
      .catch(host.report)
      .then(() => this.#letGo())
  }

  /** Someone else may have written to the run. */
  refresh(): void {
    this.#isStale = true
    this.#bell.ring()
  }

  checkTenure(): void {
    if (!this.#tenure.holds()) this.#bell.ring()
  }

  /** Lets go at this time, or as soon as there is nothing to do before it. */
  stopAt(time: number): void {
    this.#stopAt = time
    this.#bell.ring()
  }

  async #drive(): Promise<void> {
    const { runs } = this.#host.tables
    while (this.#tenure.holds() && Date.now() < this.#stopAt && !hasEnded(this.#record)) {
      if (this.#isStale && !(await this.#reload())) return
      const { graph, header, facts } = this.#record
      const reports = this.#unsaved.slice()
      const known = reports.length > 0 ? [...facts, ...reports] : facts
      const next = decide({ graph, facts: known, startedAt: header.startedAt, now: Date.now(), seesEveryStart: true })
      const added = [...reports, ...next.decisions]
      if (added.length > 0) {
        // A report that leads to a decision travels with it.
        const stored = await (next.decisions.length > 0
          ? runs.commit(this.#record, added)
          : runs.append(this.#record, added))
        if (!stored) {
          this.#isStale = true
          continue
        }
        this.#record = stored
        this.#unsaved.splice(0, reports.length)
        this.#host.stored(stored, added)
      }
      if (hasEnded(this.#record) || !this.#tenure.holds()) return
      if (this.#unsaved.length > 0 || this.#isStale) continue

      const wakeAt = this.#make(next.calls)
      if (hasAnswer(this.#record)) this.#tell()
      const isIdle = this.#calling.size === 0 && this.#unsaved.length === 0
      if (isIdle && this.#stopAt < Infinity && (wakeAt >= this.#stopAt || this.#isStuck())) return
      await this.#bell.wait(Math.min(wakeAt, this.#stopAt) - Date.now())
      this.#isStale ||= next.calls.some(({ step }) => !this.#steps.has(step.name))
    }
  }

  /** Whether the run is still ours. */
  async #reload(): Promise<boolean> {
    this.#isStale = false
    const record = await this.#host.tables.runs.load(this.#record.key, 'serial')
    if (record?.header.run !== this.#record.header.run) return false
    this.#record = record
    const stored = new Set(record.facts.map(identityOf))
    this.#unsaved = this.#unsaved.filter((report) => !stored.has(identityOf(report)))
    return ownerOf(record) === this.#tenure.id
  }

  /** Starts the calls that are due, and returns when to look again. */
  #make(calls: readonly Call[]): number {
    for (const { call, invocation } of this.#calling.values()) {
      const isWanted = calls.some(({ step, action }) => step.name === call.step.name && action === call.action)
      if (!isWanted) invocation.abort('The saga is being compensated.')
    }
    let wakeAt = Infinity
    for (const call of calls) {
      const { name } = call.step
      const local = this.#steps.get(name)
      if (this.#calling.has(name)) continue
      // A first attempt waits for no clock, since the times that it follows may come from another machine.
      if (call.attempt > 1 && call.dueAt > Date.now()) wakeAt = Math.min(wakeAt, call.dueAt)
      else if (!local) wakeAt = Math.min(wakeAt, this.#command(call))
      else {
        const invocation = invoke(this.#host, local, this.#record, call)
        this.#calling.set(name, { call, invocation })
        void invocation.report.then((report) => {
          this.#calling.delete(name)
          this.#receive(report)
        })
      }
    }
    return wakeAt
  }

  #command(call: Call): number {
    const host = this.#host
    const command = `${call.action} ${call.attempt}`
    const deadline = silenceEndsAt(host, call)
    if (this.#commanded.get(call.step.name) !== command) {
      this.#commanded.set(call.step.name, command)
      host.messages.command(this.#record, call).catch(host.report)
    } else if (Date.now() >= deadline) this.#receive(failureReport(call, 'timed-out', UNANSWERED))
    return Math.min(Math.max(deadline, Date.now() + 100), Date.now() + host.intervalMs)
  }

  #receive(report: Report): void {
    this.#unsaved.push(report)
    this.#bell.ring()
  }

  #isStuck(): boolean {
    return hasAnswer(this.#record) && findFact(this.#record.agreed, 'compensating') !== undefined
  }

  #tell(): void {
    this.#answer(this.#record)
    this.#host.wake(this.#record.key)
  }

  #letGo(): void {
    for (const { invocation } of this.#calling.values()) invocation.drop('This process no longer runs the saga.')
    if (hasEnded(this.#record)) this.#host.settler.settle(entryOf(this.#record), this.#record)
    this.#tell()
  }
}
