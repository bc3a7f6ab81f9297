import { needsOf } from '../model/dependencies.js'
import type { ObjectKey, SchemaObject } from '../model/schema.js'
import type { Step } from './plan.js'

type NewStep = Omit<Step, 'after'>

/** Steps as they are rehearsed, with what each must wait for. */
export class StepList {
  private readonly steps: Step[] = []
  /** For each object, the latest steps that it, or anything that it needs, has had. */
  private readonly latest = new Map<ObjectKey, readonly number[]>()
  /** The latest drop that made way for something. Any later step may rely on it without knowing. */
  private clearing: number[] = []

  /** Call once for each declared object, after all that it needs and before its own steps. */
  reach(key: ObjectKey, object: SchemaObject): void {
    const inherited = needsOf(object).flatMap((need) => this.latest.get(need) ?? [])
    this.latest.set(key, [...new Set([...(this.latest.get(key) ?? []), ...inherited])])
  }

  /** A drop waits for `formerUsers`, the objects that needed this one before any step. */
  add(step: NewStep, formerUsers: () => readonly ObjectKey[], makesWay: boolean): void {
    const users = step.change.kind === 'Drop' ? formerUsers().flatMap((user) => this.latest.get(user) ?? []) : []
    const position = this.steps.length
    this.steps.push({
      ...step,
      after: [...new Set([...(this.latest.get(step.key) ?? []), ...users, ...this.clearing])],
    })
    if (makesWay) this.clearing = [position]
    if (step.kind !== 'keyspace' || step.action === 'create') this.latest.set(step.key, [position])
  }

  /**
   * In waves, within which no step waits for agreement on another. What destroys comes after what adds, and
   * replication comes last because it moves cqlform's own rows.
   */
  inOrder(): Step[] {
    const ranks: { step: Step; position: number; phase: number; wave: number }[] = []
    for (const [position, step] of this.steps.entries()) {
      const earlier = step.after.flatMap((each) => ranks[each] ?? [])
      const phase = earlier.reduce((latest, each) => Math.max(latest, each.phase), phaseOf(step))
      const wave = earlier.reduce(
        (latest, each) => Math.max(latest, each.wave + Number(awaitsAgreement(step, each.step))),
        0,
      )
      ranks.push({ step, position, phase, wave })
    }
    ranks.sort((a, b) => a.phase - b.phase || a.wave - b.wave)
    const moved = new Map(ranks.map(({ position }, index) => [position, index]))
    return ranks.map(({ step }) => ({
      ...step,
      after: step.after.flatMap((each) => moved.get(each) ?? []).sort((a, b) => a - b),
    }))
  }
}

/**
 * Whether every node must have `need` before `step` is sent. A new field reaches the nodes as its type's whole list of
 * fields, which names other types but not their fields. So new fields end up the same in whatever order they arrive.
 */
export function awaitsAgreement(step: Step, need: Step): boolean {
  return step.change.kind !== 'AddField' || need.change.kind !== 'AddField'
}

function phaseOf({ change }: NewStep): number {
  if (change.kind === 'SetOptions' && change.options.replication) return 2
  return change.kind === 'Drop' || change.kind === 'DropColumns' ? 1 : 0
}
