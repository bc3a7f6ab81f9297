import type { PlanOptions } from './options.js'
import type { PlanResult } from './results.js'

export function plan(_options: PlanOptions): Promise<PlanResult> {
  return Promise.reject(new Error('plan is not written yet'))
}
