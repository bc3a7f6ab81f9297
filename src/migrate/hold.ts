import type { HoldOptions } from './options.js'
import type { HoldResult } from './results.js'

export function hold(_options: HoldOptions): Promise<HoldResult> {
  return Promise.reject(new Error('hold is not written yet'))
}
