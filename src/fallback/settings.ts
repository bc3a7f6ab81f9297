import { performance } from 'node:perf_hooks'
import { inspect } from 'node:util'
import { type Clock, systemClock } from '../base/clock.js'
import { CqlformError } from '../base/diagnostic.js'
import { type Duration, toMilliseconds } from '../base/duration.js'

const START = performance.timeOrigin

/** Unlike the wall clock, it never jumps, so setting the time cannot stretch a timeout or hold a breaker open. */
export const steadyClock: Clock = { ...systemClock, now: () => START + performance.now() }

export function invalidSetting(setting: string, value: unknown, wanted: string): CqlformError {
  return new CqlformError({
    code: 'invalid-fallback-setting',
    message: `${setting} is ${inspect(value)}, but must be ${wanted}.`,
  })
}

export function wholeNumber(value: number, setting: string, least = 1): number {
  if (Number.isSafeInteger(value) && value >= least) return value
  throw invalidSetting(setting, value, `a whole number, ${least} or more`)
}

export function positiveDuration(duration: Duration, setting: string): number {
  const milliseconds = toMilliseconds(duration, setting)
  if (milliseconds > 0) return milliseconds
  throw invalidSetting(setting, duration, 'longer than zero')
}
