const BRAND = Symbol.for('cqlform.refusal')

/** Thrown by a step that will never succeed, such as a payment from an empty account. The step is not retried. */
export class Refusal extends Error {
  override readonly name = 'Refusal'
  readonly [BRAND] = true
}

export function isRefusal(error: unknown): error is Refusal {
  return error instanceof Error && BRAND in error
}
