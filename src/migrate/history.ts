import type { HistoryOptions } from './options.js'
import type { HistoryResult } from './results.js'

export function history(_options: HistoryOptions): Promise<HistoryResult> {
  return Promise.reject(new Error('history is not written yet'))
}
