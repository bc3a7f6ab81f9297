import { readDecimal, readVarint } from './integers.js'

/** Orders two serialised values as the server does. */
export type Comparator = (a: Buffer, b: Buffer) => number

function ascending(a: number | bigint, b: number | bigint): number {
  return a < b ? -1 : a > b ? 1 : 0
}

export const byBytes: Comparator = (a, b) => a.compare(b)

export const bySignedBytes: Comparator = (a, b) => a.readInt8() - b.readInt8() || a.compare(b)

/** As Java has it, -0 comes before 0 and NaN comes last. That is the order of the sign and then the magnitude. */
export const byFloatBits: Comparator = (a, b) => {
  const [aIsNegative, bIsNegative] = [a.readInt8() < 0, b.readInt8() < 0]
  return aIsNegative || bIsNegative ? b.compare(a) : a.compare(b)
}

export const byVarint: Comparator = (a, b) => ascending(readVarint(a, 0, a.length), readVarint(b, 0, b.length))

export const byDecimal: Comparator = (a, b) => {
  const [x, y] = [readDecimal(a), readDecimal(b)]
  const sign = ascending(x.unscaled, 0n)
  if (sign === 0 || sign !== ascending(y.unscaled, 0n)) return ascending(x.unscaled, y.unscaled)
  // Comparing magnitudes first keeps a huge exponent from becoming a huge power of ten.
  const byMagnitude = String(x.unscaled).length - x.scale - (String(y.unscaled).length - y.scale)
  if (byMagnitude !== 0) return sign * byMagnitude
  const scale = Math.max(x.scale, y.scale)
  return ascending(x.unscaled * 10n ** BigInt(scale - x.scale), y.unscaled * 10n ** BigInt(scale - y.scale))
}

const byUuidTime: Comparator = (a, b) =>
  a.compare(b, 6, 8, 6, 8) || a.compare(b, 4, 6, 4, 6) || a.compare(b, 0, 4, 0, 4)

export const byUuid: Comparator = (a, b) => {
  const version = a.readUInt8(6) >> 4
  return version - (b.readUInt8(6) >> 4) || (version === 1 ? byUuidTime(a, b) : 0) || a.compare(b)
}

/** After the time, a timeuuid's bytes count as signed. */
export const byTimeuuid: Comparator = (a, b) => {
  let order = byUuidTime(a, b)
  for (let at = 8; order === 0 && at < 16; at++) order = a.readInt8(at) - b.readInt8(at)
  return order
}
