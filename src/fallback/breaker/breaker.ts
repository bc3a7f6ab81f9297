import { CqlformError } from '../../base/diagnostic.js'
import { Emitter, type Listener, type Subscribable } from '../../runtime/events.js'
import { positiveDuration, steadyClock, wholeNumber } from '../settings.js'
import { Attempt, type Backend, invoke } from './attempt.js'
import { Circuit, type Period } from './circuit.js'
import { Deadlines } from './deadlines.js'
import { type BreakerOptions, type BreakerState, type Mode, toBackoff, toMode } from './options.js'
import { isAbort, isOutage } from './outage.js'

/** What a fallback returns when it has no answer. */
export const MISS: unique symbol = Symbol.for('cqlform.miss')

/** Why a fallback is asked. `error` is the backend's, after a `failure`. */
export type FallbackReason = 'failure' | 'open' | 'reversed'

export type Fallback<Result> = (
  reason: FallbackReason,
  error?: unknown,
) => Result | typeof MISS | PromiseLike<Result | typeof MISS>

export interface BreakerCall<Result> {
  /** The caller's own. Its abort is not counted, and is never replaced by the fallback. */
  readonly signal?: AbortSignal
  /** One that throws has missed. */
  readonly fallback?: Fallback<Result>
  /** Overrides the breaker's mode for this call, unless it is `auto`. */
  readonly mode?: Mode
  /** Told if this call's backend had an outage, before any fallback. */
  readonly onFailure?: (error: unknown) => void
}

export interface BreakerEvents {
  state: { readonly from: BreakerState; readonly to: BreakerState }
  failure: { readonly error: unknown }
}

interface Handlers<Result> {
  readonly period: Period | undefined
  readonly pass: (result: Result) => Result
  readonly fail: (error: unknown) => Promise<Result>
}

/** A circuit breaker. Any number of functions can share one. */
export class Breaker implements Subscribable<BreakerEvents> {
  readonly #events = new Emitter<BreakerEvents>()
  readonly #circuit: Circuit
  readonly #deadlines: Deadlines | undefined
  readonly #probeDeadlines: Deadlines
  readonly #isFailure: (error: unknown) => boolean
  #mode: Mode = 'auto'
  #announced: BreakerState = 'closed'
  /** Calls with no options and no timeout differ in nothing, so those of one period share their handlers. */
  #plain: Handlers<unknown> | undefined

  constructor(options: BreakerOptions = {}) {
    const { clock = steadyClock, random = Math.random, timeout = '10s', probeTimeout = timeout || '10s' } = options
    const failures = wholeNumber(options.failures ?? 5, 'failures')
    const successes = wholeNumber(options.successes ?? 1, 'successes')
    const backoff = toBackoff(options.openFor ?? {}, 'openFor')
    this.#circuit = new Circuit({ failures, successes, backoff, clock, random }, () => this.#announce())
    this.#deadlines = timeout === false ? undefined : new Deadlines(positiveDuration(timeout, 'timeout'), clock)
    this.#probeDeadlines = new Deadlines(positiveDuration(probeTimeout, 'probeTimeout'), clock)
    this.#isFailure = options.isFailure ?? isOutage
  }

  get state(): BreakerState {
    return this.#mode === 'auto' ? this.#circuit.current().state : this.#mode
  }

  get mode(): Mode {
    return this.#mode
  }

  /** Any change forgets what was counted, so `auto` starts closed. */
  setMode(mode: Mode): void {
    if (toMode(mode) === this.#mode) return
    this.#mode = mode
    this.#circuit.reset()
  }

  on<Name extends keyof BreakerEvents>(name: Name, listener: Listener<BreakerEvents[Name]>): () => void {
    return this.#events.on(name, listener)
  }

  call<Result>(backend: Backend<Result>, call?: BreakerCall<NoInfer<Result>>): Promise<Result> {
    if (call?.signal?.aborted) return Promise.reject(call.signal.reason as Error)
    const mode = call?.mode === undefined || call.mode === 'auto' ? this.#mode : call.mode
    if (mode === 'forced') return this.#attempt(backend, undefined, { ...call, fallback: undefined })
    if (mode === 'reversed') return this.#fallbackFirst(backend, call)
    const period = mode === 'auto' ? this.#circuit.admit() : undefined
    if (!period) return consult(call, 'open', this.#refuse)
    if (call || this.#deadlines || period.state !== 'closed') return this.#attempt(backend, period, call)
    if (this.#plain?.period !== period) this.#plain = this.#handlersFor(period)
    return invoke(backend, new Attempt()).then(this.#plain.pass, this.#plain.fail) as Promise<Result>
  }

  #fallbackFirst<Result>(backend: Backend<Result>, call?: BreakerCall<Result>): Promise<Result> {
    return consult(call, 'reversed', () => this.#attempt(backend, undefined, call))
  }

  #attempt<Result>(backend: Backend<Result>, period: Period | undefined, call?: BreakerCall<Result>): Promise<Result> {
    const attempt = new Attempt()
    const { pass, fail } = this.#handlersFor(period, attempt, call)
    const deadlines = period?.state === 'half-open' ? this.#probeDeadlines : this.#deadlines
    return attempt.run(backend, deadlines, call?.signal).then(pass, fail)
  }

  #handlersFor<Result>(period: Period | undefined, attempt?: Attempt, call?: BreakerCall<Result>): Handlers<Result> {
    return {
      period,
      pass: (result) => {
        if (period) this.#circuit.succeeded(period)
        return result
      },
      fail: (error) => {
        const outcome = attempt?.hasTimedOut ? 'failed' : call?.signal?.aborted ? 'abandoned' : this.#judge(error)
        if (period) this.#circuit[outcome](period, error)
        if (outcome !== 'failed') throw error
        this.#events.emit('failure', { error })
        call?.onFailure?.(error)
        return consult(call, 'failure', () => Promise.reject(error as Error), error)
      },
    }
  }

  #judge(error: unknown): 'failed' | 'answered' | 'abandoned' {
    let isFailure: boolean
    try {
      isFailure = this.#isFailure(error)
    } catch {
      // A rule that trips over an unforeseen error must neither hide that error nor keep the probe.
      isFailure = isOutage(error)
    }
    return isFailure ? 'failed' : isAbort(error) ? 'abandoned' : 'answered'
  }

  /** A stack trace would cost more than all the rest of a refusal, and the cause has the one that matters. */
  readonly #refuse = (): Promise<never> => {
    const period = this.#circuit.current()
    const message = 'The breaker is open, so the backend was not called, and there is no stored answer.'
    const { stackTraceLimit } = Error
    Reflect.set(Error, 'stackTraceLimit', 0)
    const error = new CqlformError(
      { code: 'breaker-open', message },
      [],
      'cause' in period ? { cause: period.cause } : {},
    )
    Reflect.set(Error, 'stackTraceLimit', stackTraceLimit)
    // A tick later the caller is listening, and Node need not track the rejection as unhandled.
    return new Promise((_, reject) => void Promise.resolve(error).then(reject))
  }

  #announce(): void {
    const from = this.#announced
    const to = this.state
    if (to === this.#announced) return
    this.#announced = to
    this.#events.emit('state', { from, to })
  }
}

function consult<Result>(
  call: BreakerCall<Result> | undefined,
  reason: FallbackReason,
  onMiss: () => Promise<Result>,
  error?: unknown,
): Promise<Result> {
  if (!call?.fallback) return onMiss()
  const { fallback, signal } = call
  const decide = (answer: Result | typeof MISS): Result | Promise<Result> => {
    signal?.throwIfAborted()
    return answer === MISS ? onMiss() : answer
  }
  // If the fallback fails too, the caller is owed the backend's error.
  return new Attempt().run(() => fallback(reason, error), undefined, signal).then(decide, () => decide(MISS))
}
