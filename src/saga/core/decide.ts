import { backoffDelay } from '../../base/backoff.js'
import type { Decision, Fact } from './facts.js'
import type { Step, StepGraph } from './graph.js'
import {
  finalFailure,
  isToBeCompensated,
  note,
  type Progress,
  progressOf,
  type StepProgress,
  settledAt,
} from './progress.js'

const LONGEST_STUCK_WAIT_MS = 3_600_000

export type Action = 'run' | 'compensate'

/** A call of a handler that has no report yet. It may already be under way. */
export interface Call {
  readonly action: Action
  readonly step: Step
  readonly attempt: number
  readonly dueAt: number
}

export interface Situation {
  readonly graph: StepGraph
  readonly facts: readonly Fact[]
  readonly startedAt: number
  readonly now: number
  /**
   * Whether the facts show every step that anyone may have started. That holds for a run's only owner, and for facts
   * read after the decision to compensate was known to be stored.
   */
  readonly seesEveryStart: boolean
}

export interface Next {
  /** To be stored with one conditional write, before any of the calls is made. */
  readonly decisions: readonly Decision[]
  readonly calls: readonly Call[]
}

/** From a graph and the facts so far to what happens next. Both ways of running a saga follow it. */
export function decide(situation: Situation): Next {
  const progress = progressOf(situation.graph, situation.facts)
  if (progress.ended) return { decisions: [], calls: [] }
  const steps = [...progress.steps.values()]
  const decisions: Decision[] = []
  const take = (decision: Decision): void => {
    decisions.push(decision)
    note(progress, decision)
  }
  const at = situation.now

  const outcome = progress.decided ? undefined : outcomeOf(steps, at)
  if (outcome) take(outcome)
  const isUndoing = progress.decided?.outcome === 'compensated'
  if (!isUndoing) {
    for (const { step } of steps.filter((each) => each.step.optional && finalFailure(each))) {
      take({ kind: 'abandoned', at, step: step.name })
    }
  } else if (!progress.compensating) {
    if (!situation.seesEveryStart) return { decisions, calls: [] }
    const started = steps.filter(({ step }) => readyAt(progress, step, 0) !== undefined)
    take({ kind: 'compensating', at, steps: started.map(({ step }) => step.name) })
  }

  const calls = [...(isUndoing ? [] : runs(progress, situation)), ...compensations(progress, situation)]
  if (progress.decided && calls.length === 0) take({ kind: 'ended', at })
  return { decisions, calls }
}

function outcomeOf(steps: readonly StepProgress[], at: number): Decision | undefined {
  const required = steps.filter(({ step }) => !step.optional)
  if (required.every(({ done }) => done)) return { kind: 'decided', at, outcome: 'completed' }
  const failure = required.map(finalFailure).find((each) => each)
  return failure && { kind: 'decided', at, outcome: 'compensated', cause: failure.step, reason: failure.error }
}

function readyAt(progress: Progress, step: Step, startedAt: number): number | undefined {
  let latest = startedAt
  for (const name of step.after) {
    const predecessor = progress.steps.get(name)
    const at = predecessor && settledAt(predecessor)
    if (at === undefined) return undefined
    latest = Math.max(latest, at)
  }
  return latest
}

function runs(progress: Progress, { startedAt }: Situation): Call[] {
  const calls: Call[] = []
  for (const each of progress.steps.values()) {
    const since = settledAt(each) === undefined ? readyAt(progress, each.step, startedAt) : undefined
    if (since !== undefined) calls.push(nextCall('run', each, since))
  }
  return calls
}

/** From the last step to the first: each waits until all that came after it are undone. */
function compensations(progress: Progress, { graph }: Situation): Call[] {
  const calls: Call[] = []
  const freeAt = new Map<string, number>()
  for (const step of graph.toReversed()) {
    const each = progress.steps.get(step.name) as StepProgress
    let clearAt = freeAt.get(step.name) ?? progress.compensating?.at ?? 0
    if (isToBeCompensated(progress, each)) {
      // The steps after an abandoned one went on without it, so it does not wait for them.
      const since = each.abandoned?.at ?? clearAt
      if (!each.compensated && since < Infinity) calls.push(nextCall('compensate', each, since))
      clearAt = Math.max(clearAt, each.compensated?.at ?? Infinity)
    }
    for (const name of step.after) freeAt.set(name, Math.max(freeAt.get(name) ?? 0, clearAt))
  }
  return calls
}

function nextCall(action: Action, progress: StepProgress, since: number): Call {
  const { step, hurried } = progress
  const failure = action === 'run' ? progress.failure : progress.compensationFailure
  if (!failure) return { action, step, attempt: 1, dueAt: since }
  const attempt = failure.attempt + 1
  const maxMs = attempt > step.attempts ? Math.max(step.maxBackoffMs, LONGEST_STUCK_WAIT_MS) : step.maxBackoffMs
  const backoff = { initialMs: step.backoffMs, maxMs, factor: 2, jitter: 0.5 }
  // Chance comes from the failure's own time, so that every process works out the same wait.
  const wait = Math.ceil(backoffDelay(backoff, failure.attempt, () => (failure.at % 16) / 16))
  const hurriedAt = hurried?.attempt === attempt && hurried.at >= since ? hurried.at : Infinity
  return { action, step, attempt, dueAt: Math.min(failure.at + wait, hurriedAt) }
}
