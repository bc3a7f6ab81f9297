import type { Subscription } from '../channel/channel.js'
import type { Command } from '../channel/messages.js'
import { decide } from '../core/decide.js'
import type { Host, Part } from '../running/host.js'
import { type Invocation, invoke } from '../running/invoke.js'
import type { LocalStep, LocalSteps } from '../running/local-steps.js'
import type { RunRecord } from '../store/runs.js'
import { type Advanced, advance, publish } from './advance.js'

const SOON_MS = 250

/** Takes the commands of some steps from the channel, calls their handlers, and publishes what follows. */
export class Service implements Part {
  readonly #host: Host
  readonly #subscriptions: Subscription[] = []
  /** Each step and run that a command is being handled for. */
  readonly #busy = new Set<string>()
  readonly #calling = new Set<Invocation>()

  constructor(host: Host) {
    this.#host = host
  }

  async open(steps: LocalSteps, concurrency: number): Promise<void> {
    const { messages, report } = this.#host
    for (const [step, local] of steps) {
      const handle = async (command: Command): Promise<number | undefined> => {
        const id = `${command.run} ${step}`
        if (this.#busy.has(id)) return SOON_MS
        this.#busy.add(id)
        return this.#handle(step, local, command).finally(() => this.#busy.delete(id))
      }
      this.#subscriptions.push(
        await messages.takeCommands(step, { name: 'service', concurrency, handle, onError: report }),
      )
    }
  }

  async drain(): Promise<void> {
    await Promise.all(this.#subscriptions.map((subscription) => subscription.stop()))
  }

  release(): Promise<void> {
    for (const invocation of this.#calling) invocation.drop('The service is closing.')
    return Promise.resolve()
  }

  /** Resolves, which acknowledges the command, only when all that follows from it is stored and published. */
  async #handle(step: string, local: LocalStep, command: Command): Promise<number | undefined> {
    const host = this.#host
    const { runs } = host.tables
    const loaded = await runs.load(command.key)
    if (loaded?.header.run !== command.run) return undefined
    const before = await this.#advance(loaded)
    if (!before) return SOON_MS
    const call = before.calls.find((each) => each.step.name === step && each.action === command.action)
    const waitMs = call && call.attempt > 1 ? call.dueAt - Date.now() : 0
    if (waitMs > 0 && call?.attempt === command.attempt) return waitMs
    // The call has been made, but whoever made it may have died before it could say so.
    if (!call || waitMs > 0) return this.#publish(step, before)
    if (before.hasDecided) await publish(host, before)

    await host.inputs.confirm()
    const invocation = invoke(host, local, before.record, call)
    this.#calling.add(invocation)
    const report = await invocation.report
    this.#calling.delete(invocation)
    if (host.phase === 'closed') return SOON_MS
    const reported = await runs.append(before.record, [report])
    host.stored(reported, [report])

    const current = await runs.load(command.key)
    if (current?.header.run !== command.run) return undefined
    return this.#publish(step, (await this.#advance(current)) ?? { record: current, calls: [], hasDecided: false })
  }

  /** An orchestrated run is its controller's to advance. No answer means that the controller has a decision to make. */
  async #advance(record: RunRecord): Promise<Advanced | undefined> {
    if (record.header.mode === 'choreographed') return advance(this.#host, record)
    const { graph, facts, header } = record
    const next = decide({ graph, facts, startedAt: header.startedAt, now: Date.now(), seesEveryStart: false })
    return next.decisions.length > 0 ? undefined : { record, calls: next.calls, hasDecided: false }
  }

  async #publish(step: string, advanced: Advanced): Promise<undefined> {
    const { record } = advanced
    const last = record.facts.filter((fact) => 'attempt' in fact && fact.step === step && fact.kind !== 'hurried')
    const reports = last.toSorted((a, b) => a.at - b.at).slice(-2)
    if (record.header.mode === 'choreographed') await publish(this.#host, advanced, reports)
    else await Promise.all(reports.map((report) => this.#host.messages.announce(record, report)))
    return undefined
  }
}
