import { CqlformError } from '../../base/diagnostic.js'
import { formatDuration } from '../../base/duration.js'
import type { Deadlines } from './deadlines.js'

export interface CallContext {
  /** Aborts when the call times out or its caller gives up. */
  readonly signal: AbortSignal
}

export type Backend<Result> = (context: CallContext) => Result | PromiseLike<Result>

/** One call of a backend. Its signal costs more than all the rest, so it is made only when it is read. */
export class Attempt implements CallContext {
  #controller: AbortController | undefined
  #hasTimedOut = false

  get signal(): AbortSignal {
    return (this.#controller ??= new AbortController()).signal
  }

  get hasTimedOut(): boolean {
    return this.#hasTimedOut
  }

  /** Settles when the backend does, the time is up or the caller aborts, whichever comes first. */
  run<Result>(backend: Backend<Result>, deadlines?: Deadlines, caller?: AbortSignal): Promise<Result> {
    if (!deadlines && !caller) return invoke(backend, this)
    return new Promise((resolve, reject) => {
      const release = (): void => {
        if (deadline) deadlines?.remove(deadline)
        caller?.removeEventListener('abort', onAbort)
      }
      const fail = (reason: unknown): void => {
        release()
        // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- passed on just as it was thrown
        reject(reason)
      }
      const abort = (reason: unknown): void => {
        fail(reason)
        ;(this.#controller ??= new AbortController()).abort(reason)
      }
      const onAbort = (): void => abort(caller?.reason)
      const deadline = deadlines?.add(() => {
        this.#hasTimedOut = true
        abort(timeoutError(deadlines.milliseconds))
      })
      caller?.addEventListener('abort', onAbort)
      invoke(backend, this).then((result) => {
        release()
        resolve(result)
      }, fail)
    })
  }
}

/** Always a promise, whether `work` returns one, returns a value or throws. */
export function invoke<Input, Result>(
  work: (input: Input) => Result | PromiseLike<Result>,
  input: Input,
): Promise<Result> {
  try {
    const result = work(input)
    return result instanceof Promise ? (result as Promise<Result>) : Promise.resolve(result)
  } catch (error) {
    return Promise.reject(error as Error)
  }
}

function timeoutError(milliseconds: number): CqlformError {
  return new CqlformError({ code: 'call-timeout', message: `No answer came within ${formatDuration(milliseconds)}.` })
}
