import type { Fact, FactOf } from './facts.js'
import type { Step, StepGraph } from './graph.js'

export type Failure = Extract<Fact, { error: string }>

/** What the facts say of one step. */
export interface StepProgress {
  readonly step: Step
  done?: FactOf<'done'>
  /** A refusal if there is one, or else the failure with the highest attempt. */
  failure?: Failure
  abandoned?: FactOf<'abandoned'>
  compensated?: FactOf<'compensated'>
  compensationFailure?: Failure
  hurried?: FactOf<'hurried'>
}

export interface Progress {
  readonly steps: ReadonlyMap<string, StepProgress>
  decided?: FactOf<'decided'>
  compensating?: FactOf<'compensating'>
  ended?: FactOf<'ended'>
}

/** Neither the order of the facts nor repeats among them change the answer. */
export function progressOf(graph: StepGraph, facts: readonly Fact[]): Progress {
  const progress: Progress = { steps: new Map(graph.map((step) => [step.name, { step }])) }
  for (const fact of facts) note(progress, fact)
  return progress
}

export function note(progress: Progress, fact: Fact): void {
  if (fact.kind === 'decided') progress.decided = fact
  else if (fact.kind === 'compensating') progress.compensating = fact
  else if (fact.kind === 'ended') progress.ended = fact
  const step = 'step' in fact ? progress.steps.get(fact.step) : undefined
  if (!step) return
  switch (fact.kind) {
    case 'done':
      step.done = earlier(step.done, fact)
      break
    case 'compensated':
      step.compensated = earlier(step.compensated, fact)
      break
    case 'abandoned':
      step.abandoned = fact
      break
    case 'hurried':
      if (fact.at > (step.hurried?.at ?? 0)) step.hurried = fact
      break
    case 'compensation-failed':
      step.compensationFailure = graver(step.compensationFailure, fact)
      break
    case 'failed':
    case 'timed-out':
    case 'refused':
      step.failure = graver(step.failure, fact)
      break
    default:
  }
}

/** When the steps after this one could start, if they can. */
export function settledAt({ abandoned, done }: StepProgress): number | undefined {
  return (abandoned ?? done)?.at
}

/** The failure that leaves no further attempt. A success that arrives before anyone has acted on it still counts. */
export function finalFailure(progress: StepProgress): Failure | undefined {
  const { step, failure } = progress
  if (!failure || settledAt(progress) !== undefined) return undefined
  return failure.kind === 'refused' || failure.attempt >= step.attempts ? failure : undefined
}

export function isStuck({ step, compensated, compensationFailure }: StepProgress): boolean {
  return !compensated && (compensationFailure?.attempt ?? 0) >= step.attempts
}

export function isToBeCompensated({ compensating }: Progress, { step, abandoned }: StepProgress): boolean {
  return step.compensates && (abandoned !== undefined || (compensating?.steps.includes(step.name) ?? false))
}

function earlier<Kept extends Fact>(known: Kept | undefined, fact: Kept): Kept {
  return known && known.at <= fact.at ? known : fact
}

function graver(known: Failure | undefined, fact: Failure): Failure {
  if (!known) return fact
  const order = Number(fact.kind === 'refused') - Number(known.kind === 'refused') || fact.attempt - known.attempt
  return order === 0 ? earlier(known, fact) : order > 0 ? fact : known
}
