import type { CallContext } from './breaker/attempt.js'
import type { Breaker } from './breaker/breaker.js'
import type { Mode } from './breaker/options.js'
import type { Method, MethodStatus } from './method.js'
import type { CallOptions } from './options.js'
import type { Shared } from './shared.js'
import type { Answer } from './store/store.js'
import type { WarmUpOptions, WarmUpProgress } from './warm-up/options.js'
import { warmUp } from './warm-up/warm-up.js'

export type BackendOf<Args extends unknown[], Result> = (
  ...args: [...Args, context: CallContext]
) => Promise<Result> | Result

/** A backend with a breaker and a cache. Call it as you would the backend. */
export interface Wrapped<Args extends unknown[], Result, Key extends unknown[] = Args, Position = never> {
  (...args: [...Args, options?: CallOptions]): Promise<Result>
  /** The same call, with where its result came from and how old it is. */
  answer(...args: [...Args, options?: CallOptions]): Promise<Answer<Result, Position>>
  /** Removes the entry, with all its ranges, and says whether there was one. Rejects unless Cassandra took it. */
  evict(...key: Key): Promise<boolean>
  warmUp(options: WarmUpOptions<Args>): Promise<WarmUpProgress>
  /** In this process, for this method alone. */
  setMode(mode: Mode): void
  status(): MethodStatus
  readonly breaker: Breaker
}

export function toWrapped(shared: Shared, method: Method): Wrapped<unknown[], unknown, unknown[], unknown> {
  const { arity } = method
  const answer = (args: unknown[]): Promise<Answer<unknown, unknown>> => {
    const options = args[arity] as CallOptions | undefined
    if (args.length !== arity) args.length = arity
    try {
      return method.answer(args, options)
    } catch (error) {
      return Promise.reject(error as Error)
    }
  }
  return Object.assign((...args: unknown[]) => answer(args).then(valueOf), {
    answer: (...args: unknown[]) => answer(args),
    evict: (...key: unknown[]) => method.evict(key),
    warmUp: (options: WarmUpOptions<unknown[]>) => warmUp(shared, method, options),
    setMode: (mode: Mode) => method.setMode(mode),
    status: () => method.status(),
    breaker: method.breaker,
  })
}

function valueOf({ value }: Answer<unknown, unknown>): unknown {
  return value
}
