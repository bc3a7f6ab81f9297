import { Breaker } from '../breaker/breaker.js'

/** Bounds how long one method's reads wait for Cassandra, and stops sending them while it is down. */
export class ReadGuard {
  readonly #patient: Breaker
  readonly #hasty: Breaker
  #probe: Promise<unknown> | undefined

  constructor(timeoutMs: number, headStartMs: number) {
    const options = { openFor: { initial: 250, max: 1000 }, isFailure: () => true }
    this.#patient = new Breaker({ ...options, timeout: timeoutMs })
    this.#hasty = new Breaker({ ...options, timeout: headStartMs, failures: 2 })
  }

  /** For a caller who has nowhere else to turn, and so waits for a probe's verdict rather than miss beside it. */
  read<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#probe) return this.#probe.then(() => this.#patient.call(work))
    const isProbe = this.#patient.state === 'half-open'
    const reading = this.#patient.call(work)
    if (isProbe) this.#probe = Promise.allSettled([reading]).then(() => (this.#probe = undefined))
    return reading
  }

  /** For a caller whose backend may be healthy. Once Cassandra is in doubt, no caller waits to see if it is back. */
  readOrGiveWay<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#hasty.state !== 'half-open') return this.#hasty.call(work)
    this.#hasty.call(work).catch(() => undefined)
    return this.#hasty.call(work)
  }
}
