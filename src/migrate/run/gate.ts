import { groupBy } from '../../base/collections.js'
import { CqlformError, type Diagnostic } from '../../base/diagnostic.js'
import { listed } from '../../base/text.js'
import type { ApplyOptions } from '../options.js'
import { describeActor } from '../records/actor.js'
import type { PlanResult } from '../results.js'
import type { Report } from './report.js'
import type { RunSettings } from './settings.js'

/** Every plan passes here before any of it is written: the first, and each that is made under the lease. */
export class Gate {
  private readonly approved = new Set<string>()

  constructor(
    private readonly options: ApplyOptions,
    private readonly settings: RunSettings,
    private readonly report: Report,
  ) {}

  /** If not, the report says why. */
  admits(plan: PlanResult): boolean {
    const { passHold, partial, plan: savedFile } = this.options
    this.report.expect(plan)
    const isBroken = plan.errors.length > 0 && (!partial || savedFile !== undefined)
    const hazards = groupBy(this.settings.unallowed(plan.steps.flatMap((step) => step.hazards)), ({ name }) => name)
    const refusals: Diagnostic[] = [
      ...(passHold ? [] : plan.holds).map(
        (hold): Diagnostic => ({
          code: 'on-hold',
          object: hold.keyspace,
          message: `${hold.keyspace} is on hold by ${describeActor(hold)}: ${hold.reason}`,
          fix: 'Lift it with "cqlform hold --lift", or pass it this once with --pass-hold REASON.',
        }),
      ),
      ...[...(isBroken ? [] : hazards)].map(([name, found]): Diagnostic => {
        const objects = [...new Set(found.map(({ object }) => object))]
        return {
          code: 'hazard-not-allowed',
          ...(objects.length === 1 && { object: objects[0] }),
          message: `The hazard ${name} is not allowed for ${listed(objects)}.${found.length === 1 ? ` ${found[0]?.message}` : ''}`,
          fix: `If you mean it, add --allow ${name}, or --allow ${name}:${objects[0]} for one object.`,
        }
      }),
    ]
    this.report.errors.push(...refusals)
    return !isBroken && refusals.length === 0
  }

  /** Asks only about a plan that holds something not yet approved. */
  async approve(plan: PlanResult): Promise<void> {
    const scripts = plan.scripts
      .filter(({ action }) => action !== 'defer')
      .map(({ action, name }) => `${action} ${name}`)
    const items = [...plan.steps.map(({ cql }) => cql), ...scripts]
    if (items.every((item) => this.approved.has(item))) return
    if (this.options.confirm && !(await this.options.confirm(plan)))
      throw new CqlformError({ code: 'declined', message: 'The plan was not approved.' })
    for (const item of items) this.approved.add(item)
  }
}
