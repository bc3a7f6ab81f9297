import { type Backoff, backoffDelay } from '../../base/backoff.js'
import type { Clock } from '../../base/clock.js'

/** One stay in a state. A call reports to the period that admitted it, so a late outcome cannot disturb a later one. */
export type Period =
  | { readonly state: 'closed'; failures: number }
  | { readonly state: 'open'; readonly until: number; readonly opens: number; readonly cause: unknown }
  | {
      readonly state: 'half-open'
      readonly opens: number
      readonly cause: unknown
      successes: number
      isProbing: boolean
    }

export interface CircuitSettings {
  readonly failures: number
  readonly successes: number
  readonly backoff: Backoff
  readonly clock: Clock
  readonly random: () => number
}

/** The three states that the breaker moves through by itself. It keeps a deadline, not a timer. */
export class Circuit {
  readonly #settings: CircuitSettings
  readonly #onChange: () => void
  #period: Period = { state: 'closed', failures: 0 }

  constructor(settings: CircuitSettings, onChange: () => void) {
    this.#settings = settings
    this.#onChange = onChange
  }

  current(): Period {
    const period = this.#period
    if (period.state === 'open' && this.#settings.clock.now() >= period.until) {
      this.#enter({ state: 'half-open', opens: period.opens, cause: period.cause, successes: 0, isProbing: false })
    }
    return this.#period
  }

  /** The period to report to, if a call may go. The probe is claimed here, before anything can be awaited. */
  admit(): Period | undefined {
    const period = this.current()
    if (period.state === 'closed') return period
    if (period.state === 'open' || period.isProbing) return undefined
    period.isProbing = true
    return period
  }

  succeeded(period: Period): void {
    if (period.state === 'closed') period.failures = 0
    else this.answered(period)
  }

  /** The backend is alive, though its answer was an error. That counts for a probe and for nothing else. */
  answered(period: Period): void {
    if (period !== this.#period || period.state !== 'half-open') return
    period.isProbing = false
    if (++period.successes >= this.#settings.successes) this.reset()
  }

  /** The caller gave up, which says nothing of the backend. */
  abandoned(period: Period): void {
    if (period.state === 'half-open') period.isProbing = false
  }

  failed(period: Period, cause: unknown): void {
    if (period !== this.#period) return
    const { failures, backoff, clock, random } = this.#settings
    if (period.state === 'closed' && ++period.failures < failures) return
    const opens = period.state === 'closed' ? 1 : period.opens + 1
    this.#enter({ state: 'open', until: clock.now() + backoffDelay(backoff, opens, random), opens, cause })
  }

  reset(): void {
    this.#enter({ state: 'closed', failures: 0 })
  }

  #enter(period: Period): void {
    this.#period = period
    this.#onChange()
  }
}
