import type { Client } from 'cassandra-driver'
import type { Clock } from '../base/clock.js'
import type { Duration } from '../base/duration.js'
import type { Breaker } from './breaker/breaker.js'
import type { BreakerOptions, Mode } from './breaker/options.js'

export const CONSISTENCIES = ['localQuorum', 'localOne', 'quorum', 'one'] as const

/** What a caller accepts from the cache. */
export interface ReadOptions {
  /** An older entry is a miss. By default, the method's `ttl`. */
  readonly maxAge?: Duration
  /** Take what the cache has of a range that it does not wholly cover. */
  readonly partial?: boolean
}

/** May follow a wrapped function's arguments. */
export interface CallOptions extends ReadOptions {
  readonly signal?: AbortSignal
}

export interface WrapOptions extends ReadOptions {
  /** A breaker to share with other methods, or the options for one of its own. */
  readonly breaker?: Breaker | BreakerOptions
  /** In this process. A mode that was set for the fleet comes first. */
  readonly mode?: Mode
  /** Identical concurrent calls share one backend call or cache read, and so one result object. */
  readonly share?: boolean
}

export interface FallbackOptions {
  /** The application's own. It is never shut down, and its options make no difference. */
  readonly client: Client
  readonly keyspace: string
  /** Defaults for each method's breaker. */
  readonly breaker?: BreakerOptions
  /** Default localQuorum, at which a read cannot miss an eviction. */
  readonly consistency?: (typeof CONSISTENCIES)[number]
  /** How long a caller whose backend failed waits for the cache. Default 2s. */
  readonly readTimeout?: Duration
  /** In reversed mode, how long a caller waits for the cache before the backend is asked. Default 250ms. */
  readonly headStart?: Duration
  /** Beyond either bound, writes are shed. Defaults 10,000 and 64 MiB. */
  readonly maxPendingWrites?: number
  readonly maxPendingBytes?: number
  /** Default 128. */
  readonly writeConcurrency?: number
  /** How often the schema, modes and invalidations are read. Default 2s. */
  readonly checkEvery?: Duration
  /** How long `wrap` waits for its first check, and `close` for pending writes. Default 10s. */
  readonly patience?: Duration
  /** For tests. It drives breakers and warm-ups; the time of entries follows Cassandra's. */
  readonly clock?: Clock
}
