const LONGEST_TIMER_MS = 2 ** 31 - 1

/** Wakes one waiter. A ring that comes before the wait is not lost. */
export class Bell {
  #hasRung = false
  #wake: (() => void) | undefined

  readonly ring = (): void => {
    this.#hasRung = true
    this.#wake?.()
  }

  async wait(milliseconds: number): Promise<void> {
    if (!this.#hasRung) {
      const timer =
        milliseconds === Infinity ? undefined : setTimeout(this.ring, Math.min(milliseconds, LONGEST_TIMER_MS))
      await new Promise<void>((resolve) => (this.#wake = resolve))
      clearTimeout(timer)
    }
    this.#hasRung = false
  }
}
