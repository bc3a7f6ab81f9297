import type { Fact } from './facts.js'
import type { StepGraph } from './graph.js'
import {
  finalFailure,
  isStuck,
  isToBeCompensated,
  type Progress,
  progressOf,
  type StepProgress,
  settledAt,
} from './progress.js'

/** `finishing` is a saga that has completed and still runs optional steps. Only the last two have ended. */
export const SAGA_STATES = ['running', 'finishing', 'compensating', 'stuck', 'completed', 'compensated'] as const
export type SagaState = (typeof SAGA_STATES)[number]

export type StepState = 'waiting' | 'running' | 'done' | 'failed' | 'compensating' | 'stuck' | 'compensated' | 'not-run'

export function sagaStateOf(graph: StepGraph, facts: readonly Fact[]): SagaState {
  const { steps, decided, ended } = progressOf(graph, facts)
  if (ended && decided) return decided.outcome
  if ([...steps.values()].some(isStuck)) return 'stuck'
  if (!decided) return 'running'
  return decided.outcome === 'completed' ? 'finishing' : 'compensating'
}

export function stepStateOf(progress: Progress, each: StepProgress): StepState {
  if (each.compensated) return 'compensated'
  if (isStuck(each)) return 'stuck'
  if (isToBeCompensated(progress, each)) return 'compensating'
  if (each.abandoned || finalFailure(each)) return 'failed'
  if (each.done) return 'done'
  if (progress.compensating) return progress.compensating.steps.includes(each.step.name) ? 'failed' : 'not-run'
  const isSettled = (name: string): boolean => settledAt(progress.steps.get(name) as StepProgress) !== undefined
  return each.step.after.every(isSettled) ? 'running' : 'waiting'
}
