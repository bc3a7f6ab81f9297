import * as t from 'io-ts'
import { byName } from '../../base/collections.js'
import { reachable } from '../../base/graph.js'

export const Definition = t.type({
  name: t.string,
  after: t.readonlyArray(t.string),
  optional: t.boolean,
  timeoutMs: t.number,
  attempts: t.number,
  backoffMs: t.number,
  maxBackoffMs: t.number,
})

export const Step = t.intersection([Definition, t.type({ compensates: t.boolean, joined: t.boolean })])
export type Step = t.TypeOf<typeof Step>

/** The steps that a run keeps from its start, each after those that it needs. */
export const StepGraph = t.readonlyArray(Step)
export type StepGraph = t.TypeOf<typeof StepGraph>

/** Every step that comes before `step`, at any distance. */
export function predecessorsOf(graph: StepGraph, step: Step): Set<string> {
  const steps = byName(graph)
  return reachable(step.after, (name) => steps.get(name)?.after ?? [])
}
