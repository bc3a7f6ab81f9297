import type { Any } from 'io-ts'
import type { NativeName } from '../model/data-type.js'
import type { MemberOptions } from './shape.js'

/** What a `cql.*` codec tells derivation. It is plain data, so another copy of cqlform can read it. */
export type Hint =
  | { readonly kind: 'native'; readonly name: NativeName }
  | { readonly kind: 'custom'; readonly className: string }
  | { readonly kind: 'set'; readonly element: Any }
  | { readonly kind: 'vector'; readonly element: Any; readonly dimensions: number }
  | { readonly kind: 'map'; readonly key: Any; readonly value: Any }
  | { readonly kind: 'named'; readonly codec: Any; readonly name: string }
  | { readonly kind: 'field'; readonly codec: Any; readonly options: MemberOptions }
  | { readonly kind: 'frozen'; readonly codec: Any; readonly frozen: boolean }
  | { readonly kind: 'storedAs' | 'encodedAs'; readonly codec: Any; readonly storage: Any }

const HINT = Symbol.for('cqlform.hint')

/** A copy of the codec, which io-ts treats just as the original. */
export function hinted<Codec extends Any>(codec: Codec, hint: Hint): Codec {
  const prototype = Object.getPrototypeOf(codec ?? {}) as object
  return Object.assign(Object.create(prototype) as Codec, codec, { [HINT]: hint })
}

export function hintOf(codec: object): Hint | undefined {
  return (codec as { [HINT]?: Hint })[HINT]
}
