import { setImmediate } from 'node:timers/promises'
import type { Clock } from '../../src/base/clock.js'

/** Lets every promise that can settle do so. */
export const settled = () => setImmediate()

/** A clock that moves only when told to. */
export class ManualClock implements Clock {
  private time = 0
  private sleepers = new Set<{ at: number; wake: () => void }>()

  now = () => this.time

  sleep = (milliseconds: number) =>
    new Promise<void>((wake) => this.sleepers.add({ at: this.time + milliseconds, wake }))

  get sleeping() {
    return this.sleepers.size
  }

  async advance(milliseconds: number) {
    const end = this.time + milliseconds
    for (;;) {
      await settled()
      const [next] = [...this.sleepers].filter(({ at }) => at <= end).sort((a, b) => a.at - b.at)
      this.time = next?.at ?? end
      if (!next) return
      this.sleepers.delete(next)
      next.wake()
    }
  }
}

export function deferred<T = unknown>() {
  let resolve!: (value: T) => void
  let reject!: (error: unknown) => void
  const promise = new Promise<T>((...settle) => {
    ;[resolve, reject] = settle
  })
  return { promise, resolve, reject }
}

export const httpError = (status: number) => Object.assign(new Error(`HTTP ${status}`), { status })
