import { randomUUID } from 'node:crypto'
import { systemClock } from '../../base/clock.js'
import { closedError, type Host, type Part } from '../running/host.js'
import { invoke } from '../running/invoke.js'
import type { LocalStep } from '../running/local-steps.js'
import type { Replay, ReplayReport, ReplayRequest } from '../store/replays.js'
import type { RunRecord } from '../store/runs.js'
import { expectationsOf, forEachRun, keysIn } from './period.js'

/** A call may fail only because one that it relies on, in another saga, had not been repeated yet. */
const PASSES = 5
const PAUSE_MS = 200
const FAILURES_SHOWN = 20

/** Carries out the replays that were asked of steps which this process has handlers for. */
export class Replayer implements Part {
  readonly #host: Host
  readonly #name = randomUUID()
  readonly #lookSoon: () => void
  #mayHaveWork = false

  constructor(host: Host) {
    this.#host = host
    this.#lookSoon = host.every(() => this.#look())
  }

  nudge(): void {
    this.#mayHaveWork = true
    this.#lookSoon()
  }

  async #look(): Promise<void> {
    const host = this.#host
    if (!this.#mayHaveWork || host.steps.size === 0) return
    this.#mayHaveWork = false
    // Until the list shows that nothing is open, this keeps looking: the process that took a replay may die.
    let isOpen = true
    try {
      const open = (await host.tables.replays.list()).filter(
        ({ request, report }) => !report && request.steps.every((step) => host.steps.has(step)),
      )
      isOpen = open.length > 0
      for (const replay of open) if (!replay.isTaken) await this.#take(replay)
    } finally {
      this.#mayHaveWork ||= isOpen
    }
  }

  async #take({ id, request }: Replay): Promise<void> {
    const host = this.#host
    const claim = (): Promise<boolean> => host.tables.replays.claim(id, this.#name, host.leaseMs)
    // Before the claim, so that a process which can read no input does not keep the operator waiting.
    await host.inputs.confirm()
    if (!(await claim())) return
    const renewing = setInterval(() => void claim().catch(host.report), host.intervalMs).unref()
    try {
      await host.tables.replays.finish(id, await replay(host, request))
    } finally {
      clearInterval(renewing)
    }
  }
}

/** Repeats each recorded call. What we recorded cannot say what a service lost, so its own markers choose. */
async function replay(host: Host, request: ReplayRequest): Promise<ReplayReport> {
  let failures: ReplayReport['failures'][number][] = []
  let [sagas, calls] = [0, 0]
  const repeat = async (record: RunRecord, attempt: number): Promise<void> => {
    const expectations = expectationsOf(record, request).filter(({ step }) => request.steps.includes(step.name))
    if (attempt === 1 && expectations.length > 0) [sagas, calls] = [sagas + 1, calls + expectations.length]
    for (const { step, action } of expectations) {
      if (host.phase !== 'open') throw closedError()
      const local = host.steps.get(step.name) as LocalStep
      const report = await invoke(host, local, record, { action, step, attempt, dueAt: 0 }, true).report
      if ('error' in report) return void failures.push({ key: record.key, step: step.name, error: report.error })
    }
  }
  const skip = (key: string, error: string): void => void failures.push({ key, step: request.steps.join(), error })

  await forEachRun(host.tables, keysIn(host.tables, request), (record) => repeat(record, 1), skip)
  for (let pass = 2; pass <= PASSES && failures.length > 0; pass++) {
    const keys = failures.map(({ key }) => key)
    failures = []
    await systemClock.sleep(PAUSE_MS * pass)
    await forEachRun(host.tables, keys, (record) => repeat(record, pass), skip)
  }
  return { sagas, calls, failed: failures.length, failures: failures.slice(0, FAILURES_SHOWN) }
}
