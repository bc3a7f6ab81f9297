import { CqlformError, messageOf } from '../base/diagnostic.js'

let divert: ((error: unknown) => void) | undefined

/** Users' code runs in this process. Left to Node, a promise of theirs that never settles would be exit code 0. */
export function strayFailure(): Promise<never> {
  return new Promise((_, reject) => {
    process.on('uncaughtException', (error) => (divert ?? reject)(error))
    const giveUp = (): void => reject(new Error('Your code awaits something that will never happen.'))
    // Only the second time that all falls idle: the first is left to a listener that can name the file.
    process.once('beforeExit', () => setImmediate(() => process.once('beforeExit', giveUp)))
  })
}

/** From now on, an error that nothing caught aborts this signal, so that the work can end in good order. */
export function abortOnStrayFailure(): AbortSignal {
  const controller = new AbortController()
  divert = (error) => {
    const message = `An error was thrown that nothing caught: ${messageOf(error)}`
    const fix = 'Await every promise in your data scripts and schema modules.'
    controller.abort(new CqlformError({ code: 'unexpected-error', message, fix }))
  }
  return controller.signal
}
