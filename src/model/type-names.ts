import { NATIVE_NAMES } from './data-type.js'

/**
 * Words that may name a column but not a user type. In quotes the server accepts one, stores it without them, and
 * cannot start again once something uses the type.
 */
export const RESERVED_FOR_TYPES: ReadonlySet<string> = new Set([
  ...NATIVE_NAMES,
  ...'varchar byte complex enum interval macaddr bitstring ttl count writetime maxwritetime cast json distinct true false'.split(
    ' ',
  ),
])
