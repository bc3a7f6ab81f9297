const SOURCE = Symbol('source')

// One getter for all calls: a getter in each object literal keeps the whole call alive until a full collection.
const SIGNAL: PropertyDescriptor = {
  enumerable: true,
  get(this: { readonly [SOURCE]: LazySignal }) {
    return this[SOURCE].signal
  },
}

/** An abort signal that is made only if it is used, since making one costs more than the rest of a call. */
export class LazySignal {
  #controller: AbortController | undefined

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal
  }

  abort(reason: Error): void {
    ;(this.#controller ??= new AbortController()).abort(reason)
  }

  /** As the object's own property, so that spreading the object keeps it. */
  addTo<Target extends object>(target: Target): Target & { readonly signal: AbortSignal } {
    Object.defineProperty(target, SOURCE, { value: this })
    return Object.defineProperty(target, 'signal', SIGNAL) as Target & { readonly signal: AbortSignal }
  }
}
