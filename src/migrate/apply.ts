import type { ApplyOptions } from './options.js'
import type { ApplyResult } from './results.js'

export function attemptApply(_options: ApplyOptions): Promise<ApplyResult> {
  return Promise.reject(new Error('attemptApply is not written yet'))
}

export function apply(_options: ApplyOptions): Promise<ApplyResult> {
  return Promise.reject(new Error('apply is not written yet'))
}
