import { CqlformError, type Diagnostic } from '../../base/diagnostic.js'
import { listed } from '../../base/text.js'
import type { Step } from '../../planner/plan.js'
import type { Survey } from '../survey.js'
import { isDrop } from './stages.js'

/** What a doubt about the records could make run twice, or take from another project. */
export function refuseInDoubt({ plan, ledger }: Survey): void {
  const [doubt] = ledger.doubts
  const risky = [
    ...plan.scripts.map(({ name }) => name),
    ...plan.steps.filter(isDrop).map(({ object }) => `a drop in ${object}`),
  ]
  if (!doubt || risky.length === 0) return
  throw new CqlformError({
    code: 'records-unreadable',
    message: `It is not safe to go on with ${listed(risky)}. ${doubt.message}`,
    fix: 'Bring the nodes back, or apply only what is urgent, with --target and without --prune.',
  })
}

/** What the final plan holds beyond the steps that were put off and the errors that were known. */
export function findUnconverged(
  { plan: before }: Survey,
  { plan: after }: Survey,
  late: ReadonlySet<Step>,
): Diagnostic[] {
  const expected = new Set([...[...late].map(({ cql }) => cql), ...before.errors.map(({ message }) => message)])
  const unexpected = [
    ...after.steps.map(({ object, cql }) => ({ object, text: cql })),
    ...after.errors.map(({ object, message }) => ({ object, text: message })),
  ]
  return unexpected
    .filter(({ text }) => !expected.has(text))
    .map(({ object, text }) => ({
      code: 'not-converged',
      object,
      message: `After the run, a new plan is not empty: ${text.replace(/\s+/g, ' ')}`,
      fix: "Read the server's warnings, and check whether someone else changed the schema meanwhile.",
    }))
}
