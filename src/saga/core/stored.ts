import { isLeft } from 'fp-ts/lib/Either.js'
import type * as t from 'io-ts'
import { CqlformError } from '../../base/diagnostic.js'

/** Stands in every stored record and message. A release reads all versions up to its own. */
export const FORMAT = 1

/** Decodes JSON that cqlform stored or sent. `what` names it for the error. */
export function readStored<Value>(codec: t.Decoder<unknown, Value>, json: Buffer | string | null, what: string): Value {
  const unreadable = (cause?: unknown): CqlformError =>
    new CqlformError({ code: 'saga-unreadable', message: `${what} is not in a format that this release reads.` }, [], {
      cause,
    })
  let parsed: unknown
  try {
    parsed = JSON.parse(String(json))
  } catch (error) {
    throw unreadable(error)
  }
  const decoded = codec.decode(parsed)
  if (isLeft(decoded)) throw unreadable()
  return decoded.right
}
