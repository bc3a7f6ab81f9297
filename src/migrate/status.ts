import type { StatusOptions } from './options.js'
import type { StatusResult } from './results.js'

export function status(_options: StatusOptions): Promise<StatusResult> {
  return Promise.reject(new Error('status is not written yet'))
}
