import type { Diagnostic, Note } from '../../base/diagnostic.js'
import type { Step } from '../../planner/plan.js'
import type { AppliedScript, AppliedStep, ApplyResult, Outcome, PlannedScript, PlanResult } from '../results.js'

/** What a run has done so far. Whenever it stops, this is the truth about it. */
export class Report {
  readonly errors: Diagnostic[] = []
  readonly notes: Note[] = []
  coordinator?: string
  private readonly steps = new Map<string, AppliedStep>()
  private readonly scripts = new Map<string, AppliedScript>()

  constructor(private plan: PlanResult) {
    this.expect(plan)
  }

  /** A later plan replaces whatever of the earlier one has not been tried. */
  expect(plan: PlanResult): void {
    this.plan = plan
    for (const [cql, { status }] of this.steps) if (status === 'skipped') this.steps.delete(cql)
    for (const [name, { status }] of this.scripts) if (status === 'skipped') this.scripts.delete(name)
    for (const step of plan.steps) if (!this.steps.has(step.cql)) this.step(step, { status: 'skipped' })
    for (const script of plan.scripts) if (!this.scripts.has(script.name)) this.script(script, { status: 'skipped' })
  }

  step(step: Step, outcome: Outcome): AppliedStep {
    const applied = { ...step, ...outcome }
    this.steps.set(step.cql, applied)
    return applied
  }

  script(script: PlannedScript, outcome: Outcome): AppliedScript {
    const applied = { ...script, ...outcome }
    this.scripts.set(script.name, applied)
    return applied
  }

  result(milliseconds: number): ApplyResult {
    const [steps, scripts] = [[...this.steps.values()], [...this.scripts.values()]]
    const errors = [...this.plan.errors, ...this.errors]
    const notes = [...new Map([...this.plan.notes, ...this.notes].map((note) => [JSON.stringify(note), note])).values()]
    const hasActed = [...steps, ...scripts].some(({ status }) => status !== 'skipped')
    const has = (code: Diagnostic['code']): boolean => errors.some((error) => error.code === code)
    const outcome = ((): ApplyResult['outcome'] => {
      if (errors.length === 0) return hasActed ? 'applied' : 'unchanged'
      if (has('interrupted')) return 'interrupted'
      if (hasActed) return 'failed'
      return has('declined') ? 'declined' : 'refused'
    })()
    const pending = [...steps, ...scripts.filter(({ action }) => action !== 'defer')].some(
      ({ status }) => status !== 'applied',
    )
    return {
      ...this.plan,
      outcome,
      steps,
      scripts,
      errors,
      notes,
      pending,
      coordinator: this.coordinator,
      milliseconds: Math.round(milliseconds),
    }
  }
}
