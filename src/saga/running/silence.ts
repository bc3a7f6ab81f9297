import type { Call } from '../core/decide.js'
import type { Host } from './host.js'

export const UNANSWERED = 'Its service did not answer.'

/** When a command counts as unanswered. The margin lets a service report its own timeout first. */
export function silenceEndsAt(host: Host, { dueAt, step }: Call): number {
  return dueAt + step.timeoutMs + host.intervalMs
}
