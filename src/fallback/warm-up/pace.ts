import { type Backoff, backoffDelay } from '../../base/backoff.js'
import type { Clock } from '../../base/clock.js'

/** Timers fire late; this much lost time may be made up, and no more, so a stall is never followed by a burst. */
const SLACK_MS = 10
const SLOWEST = 16
/** What is left of a slow-down after each success. */
const RECOVERY = 0.95

/** Spaces calls evenly. Trouble brings a growing pause and halves the rate, which successes then win back. */
export class Pace {
  #nextAt: number
  #slowdown = 1
  #pauses = 0
  #era = 0

  constructor(
    private readonly perSecond: number,
    private readonly backoff: Backoff,
    private readonly clock: Clock,
  ) {
    this.#nextAt = clock.now()
  }

  /** Waits until a call may go. What it returns is for `suffered` and `succeeded`. */
  async turn(signal: AbortSignal): Promise<number> {
    for (;;) {
      signal.throwIfAborted()
      const now = this.clock.now()
      if (now >= this.#nextAt) {
        this.#nextAt = Math.max(this.#nextAt, now - SLACK_MS) + (1000 * this.#slowdown) / this.perSecond
        return this.#era
      }
      await this.clock.sleep(this.#nextAt - now, signal)
    }
  }

  /** Calls that were in flight together count as one piece of trouble. */
  suffered(era: number): void {
    if (era !== this.#era) return
    this.#era++
    this.#slowdown = Math.min(SLOWEST, this.#slowdown * 2)
    this.#nextAt = Math.max(this.#nextAt, this.clock.now() + backoffDelay(this.backoff, ++this.#pauses))
  }

  succeeded(era: number): void {
    if (era !== this.#era) return
    this.#pauses = 0
    this.#slowdown = Math.max(1, this.#slowdown * RECOVERY)
  }
}
