import { isDeepStrictEqual } from 'node:util'
import { CqlformError, type Diagnostic } from '../base/diagnostic.js'
import { toMilliseconds } from '../base/duration.js'
import type { AnyCached } from '../declare/cached.js'
import { type Attempt, type CallContext, invoke } from './breaker/attempt.js'
import type { Breaker, BreakerCall } from './breaker/breaker.js'
import { type BreakerState, type Mode, toMode } from './breaker/options.js'
import { type Counts, Reporter } from './events.js'
import { orderInForce } from './fleet/control-table.js'
import { Flights } from './flights.js'
import { type Keeper, MethodCache, type Place, type Wants } from './method-cache.js'
import type { CallOptions, ReadOptions, WrapOptions } from './options.js'
import type { Shared } from './shared.js'
import { type Answer, NO_GAPS } from './store/store.js'

export interface MethodStatus {
  readonly method: string
  readonly state: BreakerState
  /** Whether it has its cache. If not, `causes` says why. */
  readonly ready: boolean
  readonly causes: readonly Diagnostic[]
  readonly counts: Readonly<Counts>
}

type AnyAnswer = Answer<unknown, unknown>

/** What became of one key of a warm-up. */
export type Warmed = Awaited<ReturnType<Keeper>>

/** Joins a backend, a breaker and a method's cache. */
export class Method {
  readonly cache: MethodCache
  /** Exactly this many arguments reach the backend, so nothing outside the key can shape an answer. */
  readonly arity: number
  readonly #reporter: Reporter
  readonly #wants: Wants
  readonly #flights: Flights<AnyAnswer> | undefined
  #localMode: Mode
  #announcedState: BreakerState
  #announcedCauses: readonly Diagnostic[] | undefined

  constructor(
    private readonly shared: Shared,
    readonly declared: AnyCached,
    private readonly backend: (...args: unknown[]) => unknown,
    readonly breaker: Breaker,
    options: WrapOptions,
  ) {
    this.arity = declared.args.length + (declared.range ? 2 : 0)
    this.#reporter = new Reporter(declared.name, shared.events)
    this.cache = new MethodCache(shared, declared, this.#reporter)
    this.#wants = toWants(options, { maxAgeMs: Infinity, partial: false })
    this.#flights = options.share ? new Flights() : undefined
    this.#localMode = toMode(options.mode ?? 'auto')
    this.#announcedState = this.#state
  }

  /** The first that is not `auto` of the fleet's, this process's and the breaker's. */
  get mode(): Mode {
    const rules = this.shared.fleet.rulesOf(this.declared.name)
    const order = rules && orderInForce(rules, this.shared.clock.now())
    return order?.mode ?? (this.#localMode === 'auto' ? this.breaker.mode : this.#localMode)
  }

  setMode(mode: Mode): void {
    this.#localMode = toMode(mode)
    this.announceState()
  }

  status(): MethodStatus {
    const { isReady, causes } = this.cache
    return {
      method: this.declared.name,
      state: this.#state,
      ready: isReady,
      causes,
      counts: { ...this.#reporter.counts },
    }
  }

  answer(args: readonly unknown[], options?: CallOptions): Promise<AnyAnswer> {
    const wants = options ? toWants(options, this.#wants) : this.#wants
    const place = this.cache.placeOf(args)
    if (!place || !this.#flights) return this.#call(args, place, wants, options?.signal)
    const id = JSON.stringify([place.key, place.entry.slot, wants.maxAgeMs, wants.partial])
    return this.#flights.join(id, options?.signal, (signal) => this.#call(args, place, wants, signal))
  }

  /** Asks the backend whatever the breaker's state, and waits for the write. */
  async warm(given: readonly unknown[], call: Pick<BreakerCall<never>, 'signal' | 'onFailure'>): Promise<Warmed> {
    const args = Array.from({ length: this.arity }, (_, index) => given[index])
    const place = this.cache.placeOf(args)
    const keeper = place && this.cache.keeperFor(place)
    if (!keeper) return 'refused'
    const onFailure = (error: unknown): void => {
      this.#onFailure(error)
      call.onFailure?.(error)
    }
    const { value } = await this.breaker.call((context) => this.#ask(args, context), {
      ...call,
      mode: 'forced',
      onFailure,
    })
    return keeper(value)
  }

  evict(args: readonly unknown[]): Promise<boolean> {
    // Afterwards, since a read that begins while the eviction is on its way can still find the entry.
    return this.cache.evict(args).finally(() => this.#flights?.clear())
  }

  announceState(): void {
    const to = this.#state
    const from = this.#announcedState
    this.#announcedState = to
    if (from !== to) this.#reporter.report('state', { from, to })
  }

  announceReadiness(): void {
    const { isReady, causes } = this.cache
    if (isDeepStrictEqual(causes, this.#announcedCauses)) return
    this.#announcedCauses = causes
    if (isReady) return this.#reporter.report('ready', {})
    const reasons = causes.map(({ message, fix }) => (fix ? `${message} ${fix}` : message)).join(' ')
    this.#reporter.warn('unavailable', { causes }, `has no cache, and calls its backend directly. ${reasons}`)
  }

  get #state(): BreakerState {
    const { mode } = this
    return mode === 'auto' ? this.breaker.state : mode
  }

  #call(args: readonly unknown[], place: Place | undefined, wants: Wants, signal?: AbortSignal): Promise<AnyAnswer> {
    let { mode } = this
    // With no cache to answer from, an open breaker would only turn a flaky backend into a dead one.
    if (!place && !this.cache.isReady && mode !== 'open') mode = 'forced'
    let keeper: Keeper | undefined
    const ask = (context: CallContext): Promise<AnyAnswer> => {
      const current = place && mode === 'reversed' ? this.#confirm(place) : place
      keeper = current && this.cache.keeperFor(current)
      return this.#ask(args, context)
    }
    const fallback: BreakerCall<AnyAnswer>['fallback'] = place && ((reason) => this.cache.read(place, wants, reason))
    return this.breaker.call(ask, { mode, signal, fallback, onFailure: this.#onFailure }).then((answer) => {
      // Only here: what a backend returns after it was aborted may be cut short.
      if (answer.source === 'backend' && !this.shared.isClosed) void keeper?.(answer.value)
      return answer
    })
  }

  /** The caller has run on during the cache read. Had it changed the arguments, it would get another call's answer. */
  #confirm(place: Place): Place | undefined {
    const current = this.cache.placeOf(place.args)
    if (!current || (current.key === place.key && current.entry.slot === place.entry.slot)) return current
    const message = `The arguments of ${this.declared.name} were changed before its backend could be asked.`
    throw new CqlformError({ code: 'arguments-changed', message, fix: 'Give each call objects of its own.' })
  }

  #ask(args: readonly unknown[], context: CallContext): Promise<AnyAnswer> {
    const { localClock } = this.shared
    const start = localClock.now()
    // An own property, so that it survives being spread into a request's options.
    const trailing = {
      get signal(): AbortSignal {
        return context.signal
      },
    }
    return invoke(() => this.backend(...args, trailing), undefined).then((value) => {
      // One that comes too late has been reported as a failure.
      if (!(context as Attempt).hasTimedOut) this.#reporter.report('success', { durationMs: localClock.now() - start })
      return { value, source: 'backend', ageMs: 0, complete: true, gaps: NO_GAPS }
    })
  }

  readonly #onFailure = (error: unknown): void => this.#reporter.report('failure', { error })
}

function toWants({ maxAge, partial }: ReadOptions, defaults: Wants): Wants {
  const maxAgeMs = maxAge === undefined ? defaults.maxAgeMs : toMilliseconds(maxAge, 'maxAge')
  return { maxAgeMs, partial: partial ?? defaults.partial }
}
