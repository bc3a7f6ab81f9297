import { Attempt } from './breaker/attempt.js'

interface Flight<Result> {
  readonly result: Promise<Result>
  readonly controller: AbortController | undefined
  passengers: number
}

/** Lets identical calls share one. It is aborted only once every caller has given up. */
export class Flights<Result> {
  readonly #flights = new Map<string, Flight<Result>>()

  join(id: string, signal: AbortSignal | undefined, start: (signal?: AbortSignal) => Promise<Result>): Promise<Result> {
    if (signal?.aborted) return Promise.reject(signal.reason as Error)
    const flight = this.#flights.get(id) ?? this.#start(id, signal && new AbortController(), start)
    flight.passengers++
    if (!signal) return flight.result
    return new Attempt()
      .run(() => flight.result, undefined, signal)
      .catch((error: unknown) => {
        if (signal.aborted && --flight.passengers === 0) {
          this.#land(id, flight)
          flight.controller?.abort(error)
        }
        throw error
      })
  }

  /** Later callers join nothing that has already begun. */
  clear(): void {
    this.#flights.clear()
  }

  #start(
    id: string,
    controller: AbortController | undefined,
    start: (signal?: AbortSignal) => Promise<Result>,
  ): Flight<Result> {
    const flight = { result: start(controller?.signal), controller, passengers: 0 }
    const land = (): void => this.#land(id, flight)
    flight.result.then(land, land)
    this.#flights.set(id, flight)
    return flight
  }

  #land(id: string, flight: Flight<Result>): void {
    if (this.#flights.get(id) === flight) this.#flights.delete(id)
  }
}
