import type { ErrorCode } from '../base/codes/index.js'
import { CqlformError, messageOf } from '../base/diagnostic.js'

/** What is wrong with one part of a value. It gathers its path on the way out, so that success costs nothing. */
export class Refusal extends Error {
  path = ''

  constructor(
    reason: string,
    readonly code?: ErrorCode,
    options?: ErrorOptions,
  ) {
    super(reason, options)
  }
}

export function mismatch(value: unknown, expected: string): Refusal {
  if (value == null) return new Refusal(`is ${value === null ? 'null' : 'missing'}, but must be ${expected}`)
  return new Refusal(`is not ${expected}`)
}

/** Anything else that was thrown came from a user's predicate, conversion or getter, or from reading past the end. */
export function within(error: unknown, step: string): Refusal {
  const refusal =
    error instanceof Refusal ? error : new Refusal(`failed: ${messageOf(error)}`, undefined, { cause: error })
  refusal.path = step + refusal.path
  return refusal
}

export function explainRefusal(error: unknown, root: string, otherwise: ErrorCode): CqlformError {
  const { code = otherwise, path, message, cause } = within(error, root)
  return new CqlformError({ code, message: `${path} ${message}.` }, [], cause ? { cause } : undefined)
}
