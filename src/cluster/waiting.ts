import { systemClock } from '../base/clock.js'
import { CqlformError, isCqlformError } from '../base/diagnostic.js'
import { type Failure, failureOf, isDriverError } from './failure.js'

/** The promise's value, or `undefined` if it takes longer than that. */
export function within<Value>(milliseconds: number, promise: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(() => resolve(undefined), milliseconds)
    void promise.then(resolve, reject).finally(() => clearTimeout(timer))
  })
}

export function throwIfInterrupted(signal: AbortSignal | undefined): void {
  if (signal?.aborted) throw new CqlformError({ code: 'interrupted', message: 'The run was interrupted.' })
}

/** The error that nothing caught, if that is why the signal was aborted. */
export function failureBehind(signal: AbortSignal | undefined): CqlformError | undefined {
  return isCqlformError(signal?.reason) && signal.reason.code === 'unexpected-error' ? signal.reason : undefined
}

export async function pause(milliseconds: number, signal?: AbortSignal): Promise<void> {
  await systemClock.sleep(milliseconds, signal).catch(() => undefined)
  throwIfInterrupted(signal)
}

/** Gives the milliseconds since it was made. It counts a machine's sleep, and no change of its clock sets it back. */
export function stopwatch(): () => number {
  const [wall, steady] = [Date.now(), performance.now()]
  return () => Math.max(Date.now() - wall, performance.now() - steady)
}

/** Repeats a request that is safe to repeat, for so long after its first failure. */
export async function persist<Value>(
  request: () => Promise<Value>,
  milliseconds = 8000,
  passing: readonly Failure[] = ['unsent', 'unknown'],
): Promise<Value> {
  let failing: (() => number) | undefined
  for (;;) {
    try {
      return await request()
    } catch (error) {
      failing ??= stopwatch()
      if (!isDriverError(error) || !passing.includes(failureOf(error)) || failing() >= milliseconds) throw error
    }
    await pause(100)
  }
}
