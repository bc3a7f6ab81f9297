import { fitsBits, readVarint, varintBytes } from './integers.js'
import type { Native } from './native.js'
import * as orders from './orders.js'

export const boolean: Native<boolean> = {
  expected: 'a boolean',
  builtIn: { tag: 'BooleanType', name: 'boolean' },
  size: 1,
  packs: true,
  compare: orders.byBytes,
  is: (value) => typeof value === 'boolean',
  write(writer, value) {
    const start = writer.claim(1)
    writer.bytes[start] = value ? 1 : 0
  },
  read: (bytes, at) => bytes[at] !== 0,
  key: String,
}

export function integer(size: 1 | 2 | 4): Native<number> {
  const unused = 32 - size * 8
  const limit = 2 ** (size * 8 - 1)
  return {
    expected: `an integer from ${-limit} to ${limit - 1}`,
    size,
    compare: orders.bySignedBytes,
    is: (value): value is number => typeof value === 'number' && (value << unused) >> unused === value,
    write(writer, value) {
      writer.int32(value << unused)
      writer.at -= 4 - size
    },
    read: (bytes, at) => bytes.readIntBE(at, size),
    key: String,
  }
}

export const int: Native<number> = { ...integer(4), packs: true }

export const long: Native<bigint> = {
  expected: 'a bigint that fits 64 bits',
  size: 8,
  packs: true,
  compare: orders.bySignedBytes,
  is: (value) => fitsBits(value, 64),
  write(writer, value) {
    const start = writer.claim(8)
    writer.view.setBigInt64(start, value)
  },
  read: (bytes, at) => bytes.readBigInt64BE(at),
  key: String,
}

export const varint: Native<bigint> = {
  expected: 'a bigint',
  compare: orders.byVarint,
  is: (value) => typeof value === 'bigint',
  write: (writer, value) => writer.append(varintBytes(value)),
  read: readVarint,
  key: String,
}

const floating = {
  packs: true,
  compare: orders.byFloatBits,
  key: (value: number): string => (Object.is(value, -0) ? '-0' : String(value)),
}

export const double: Native<number> = {
  ...floating,
  expected: 'a number',
  builtIn: { tag: 'NumberType', name: 'number' },
  size: 8,
  is: (value) => typeof value === 'number',
  write(writer, value) {
    const start = writer.claim(8)
    // A NaN may carry a sign, which would change its place in a set.
    writer.view.setFloat64(start, Number.isNaN(value) ? NaN : value)
  },
  read: (bytes, at) => bytes.readDoubleBE(at),
}

export const float: Native<number> = {
  ...floating,
  expected: 'a number within the range of a 32-bit float',
  size: 4,
  is: (value): value is number =>
    typeof value === 'number' && Number.isFinite(Math.fround(value)) === Number.isFinite(value),
  write(writer, value) {
    const start = writer.claim(4)
    writer.view.setFloat32(start, Number.isNaN(value) ? NaN : value)
  },
  read: (bytes, at) => bytes.readFloatBE(at),
}
