import { CqlformError } from '../../base/diagnostic.js'
import type { Saga } from '../../declare/saga.js'
import { invalidSaga, orderSteps } from '../../declare/saga-steps.js'
import type { Step, StepGraph } from '../core/graph.js'
import type { Registrations } from '../store/registry.js'
import { type Host, noChannel } from './host.js'
import type { LocalSteps } from './local-steps.js'

/** The declared steps and those that have joined. A step that its owner has since declared counts as declared. */
export function stepsOf(saga: Saga, { joined, uncompensated }: Registrations, local?: LocalSteps): Step[] {
  const declared = new Set(saga.declared.map(({ name }) => name))
  return [...saga.declared, ...joined.filter(({ name }) => !declared.has(name))].map((step) => {
    const handler = local?.get(step.name)?.handler
    const compensates = handler ? handler.compensate !== undefined : !uncompensated.includes(step.name)
    return { ...step, compensates: compensates || !step.optional, joined: !declared.has(step.name) }
  })
}

/** Gives the graph for a run that starts now. It throws if the steps that have joined cannot be run from here. */
export function graphSource(host: Host, saga: Saga, local?: LocalSteps): () => StepGraph {
  let last: { readonly registrations: Registrations; readonly graph: StepGraph } | undefined
  return () => {
    const { registrations } = host
    if (last?.registrations !== registrations) {
      const graph = orderSteps(saga.name, withoutStrays(host, stepsOf(saga, registrations, local)))
      last = { registrations, graph: local && !host.hasChannel ? withinReach(host, graph, local) : graph }
    }
    return last.graph
  }
}

/** An optional step that joined may follow one that only another release declares. That must stop no saga. */
function withoutStrays(host: Host, steps: readonly Step[]): readonly Step[] {
  const names = new Set(steps.map(({ name }) => name))
  for (const { name, after, optional } of steps) {
    const missing = optional ? after.find((other) => !names.has(other)) : undefined
    if (missing === undefined) continue
    const message = `the optional step "${name}" is skipped, because it comes after "${missing}", which is not a step here.`
    host.report(new CqlformError(invalidSaga(host.tables.name, message)))
    const others = steps.filter((step) => step.name !== name)
    return withoutStrays(host, others)
  }
  return steps
}

/** With no channel, a controller goes on without the optional steps that joined, and refuses to skip a required one. */
function withinReach(host: Host, graph: StepGraph, local: LocalSteps): StepGraph {
  const skipped = new Set<string>()
  for (const { name, after, optional } of graph) {
    if (local.has(name) && !after.some((other) => skipped.has(other))) continue
    const error = noChannel(host.tables.name, `to reach the step "${name}", which has joined it`)
    if (!optional) throw error
    host.report(error)
    skipped.add(name)
  }
  return graph.filter(({ name }) => !skipped.has(name))
}
