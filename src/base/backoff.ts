export interface Backoff {
  readonly initialMs: number
  readonly maxMs: number
  readonly factor: number
  /** The share of each delay, from 0 to 1, that chance may take off it. */
  readonly jitter: number
}

/** The wait after `failures` failures in a row, counted from 1. */
export function backoffDelay(backoff: Backoff, failures: number, random: () => number = Math.random): number {
  const full = Math.min(backoff.maxMs, backoff.initialMs * backoff.factor ** (failures - 1))
  return full * (1 - backoff.jitter * random())
}
