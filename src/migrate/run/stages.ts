import { append } from '../../base/collections.js'
import { reachable } from '../../base/graph.js'
import type { Step } from '../../planner/plan.js'
import type { PlanResult } from '../results.js'

export function movesRows({ change }: Step): boolean {
  return change.kind === 'SetOptions' && 'replication' in change.options
}

function isRebuild({ hazards }: Step): boolean {
  return hazards.some(({ name }) => name === 'rebuilds')
}

export function isDrop(step: Step): boolean {
  return (step.change.kind === 'Drop' || step.change.kind === 'DropColumns') && !isRebuild(step)
}

/** The steps that follow the scripts. A backfill may read what is to be dropped, and would miss rows on new replicas. */
export function stepsAfterScripts({ steps, scripts }: PlanResult): Set<Step> {
  const running = scripts.filter(({ action }) => action === 'run')
  if (running.length === 0) return new Set()
  const hasBackfill = running.some(({ kind }) => kind === 'backfill')
  const follows = new Map<Step, Step[]>()
  for (const step of steps) {
    for (const need of step.after.flatMap((index) => steps[index] ?? [])) {
      append(follows, need, step)
      // The two halves of a rebuild stay together.
      if (need.key === step.key && isRebuild(need)) append(follows, step, need)
    }
  }
  return reachable(
    steps.filter((step) => movesRows(step) || (hasBackfill && isDrop(step))),
    (step) => follows.get(step) ?? [],
  )
}
