import type { Backoff } from '../../base/backoff.js'
import type { Clock } from '../../base/clock.js'
import type { Duration } from '../../base/duration.js'
import { invalidSetting, positiveDuration } from '../settings.js'

export const MODES = ['auto', 'forced', 'reversed', 'open'] as const

/** What an operator can choose. Only in `auto` are outcomes counted. */
export type Mode = (typeof MODES)[number]

export type BreakerState = 'closed' | 'open' | 'half-open' | 'forced' | 'reversed'

/** A wait that grows with each failure in a row. */
export interface GrowingWait {
  /** Default 2s. */
  readonly initial?: Duration
  /** Default 1m, or `initial` if that is longer. */
  readonly max?: Duration
  /** Default 2. */
  readonly factor?: number
  /** The share of each wait, from 0 to 1, that chance may take off it. Default 0.2. */
  readonly jitter?: number
}

export interface BreakerOptions {
  /** Failures in a row that open the breaker. Default 5. */
  readonly failures?: number
  /** Good probes in a row that close it. Default 1. */
  readonly successes?: number
  /** How long it stays open. A plain duration is the first wait. */
  readonly openFor?: Duration | GrowingWait
  /** Default 10s. */
  readonly timeout?: Duration | false
  /** A probe always has a timeout: this, or `timeout`, or 10s. */
  readonly probeTimeout?: Duration
  /** Whether an error is an outage rather than an answer. Default `isOutage`. A timeout always is one. */
  readonly isFailure?: (error: unknown) => boolean
  readonly clock?: Clock
  readonly random?: () => number
}

export function toBackoff(wait: Duration | GrowingWait, setting: string): Backoff {
  const {
    initial = '2s',
    max,
    factor = 2,
    jitter = 0.2,
  }: GrowingWait = typeof wait === 'object' ? wait : { initial: wait }
  if (!(factor >= 1)) throw invalidSetting(`${setting}.factor`, factor, '1 or more')
  if (!(jitter >= 0 && jitter <= 1)) throw invalidSetting(`${setting}.jitter`, jitter, 'from 0 to 1')
  const initialMs = positiveDuration(initial, setting)
  const maxMs = max === undefined ? Math.max(initialMs, 60_000) : positiveDuration(max, `${setting}.max`)
  return { initialMs, maxMs, factor, jitter }
}

export function toMode(mode: string): Mode {
  const known = MODES.find((name) => name === mode)
  if (known) return known
  throw invalidSetting('The mode', mode, `one of ${MODES.join(', ')}`)
}
