import type { UnlockOptions } from './options.js'
import type { UnlockResult } from './results.js'

export function unlock(_options: UnlockOptions): Promise<UnlockResult> {
  return Promise.reject(new Error('unlock is not written yet'))
}
