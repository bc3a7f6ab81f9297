import { CqlformError, messageOf } from '../base/diagnostic.js'

/** How long work gets to end in good order. It may be waiting for the very code that failed. */
const GRACE_MS = 5000

let diversion: AbortController | undefined

/** Users' code runs in this process. Left to Node, a promise of theirs that never settles would be exit code 0. */
export function strayFailure(): Promise<never> {
  return new Promise((_, reject) => {
    process.on('uncaughtException', (error) => {
      if (!diversion) return reject(error)
      const message = `An error was thrown that nothing caught: ${messageOf(error)}`
      const fix = 'Await every promise in your data scripts.'
      diversion.abort(new CqlformError({ code: 'unexpected-error', message, fix }))
      // Only the work knows which secrets to take out of the message.
      const silent = new Error('An error was thrown that nothing caught, and the run did not stop.')
      setTimeout(() => reject(Object.assign(silent, { stack: (error as Error | undefined)?.stack })), GRACE_MS)
    })
    const giveUp = (): void => reject(new Error('Your code awaits something that will never happen.'))
    // Only the second time that all falls idle: the first is left to a listener that can name the file.
    process.once('beforeExit', () => setImmediate(() => process.once('beforeExit', giveUp)))
  })
}

/** From now on, an error that nothing caught aborts the work that this controls, instead of ending the process. */
export function divertStrayFailures(controller: AbortController): void {
  diversion = controller
}
