import { int32At } from '../cells.js'
import { fitsBits, readVarint, varintBytes } from './integers.js'
import type { Native } from './native.js'
import * as orders from './orders.js'

export const boolean: Native<boolean> = {
  expected: 'a boolean',
  builtIn: { tag: 'BooleanType', name: 'boolean' },
  size: 1,
  packs: true,
  compare: orders.byBytes,
  write(writer, value) {
    const start = writer.cell(1)
    writer.bytes[start] = value ? 1 : 0
    return typeof value === 'boolean'
  },
  read: (bytes, at) => bytes[at] !== 0,
  key: String,
}

export function isInteger(value: unknown, size: number): value is number {
  const unused = 32 - size * 8
  return typeof value === 'number' && (value << unused) >> unused === value
}

export function integer(size: 1 | 2 | 4): Native<number> {
  const limit = 2 ** (size * 8 - 1)
  return {
    expected: `an integer from ${-limit} to ${limit - 1}`,
    size,
    compare: orders.bySignedBytes,
    write(writer, value) {
      if (!isInteger(value, size)) return false
      const start = writer.cell(size)
      writer.bytes.writeIntBE(value, start, size)
      return true
    },
    read: (bytes, at) => bytes.readIntBE(at, size),
    key: String,
  }
}

export const int: Native<number> = {
  ...integer(4),
  packs: true,
  write(writer, value) {
    if (!isInteger(value, 4)) return false
    const start = writer.cell(4)
    writer.view.setInt32(start, value)
    return true
  },
  read: int32At,
}

export const long: Native<bigint> = {
  expected: 'a bigint that fits 64 bits',
  size: 8,
  packs: true,
  compare: orders.bySignedBytes,
  write(writer, value) {
    if (!fitsBits(value, 64)) return false
    const start = writer.cell(8)
    writer.view.setBigInt64(start, value)
    return true
  },
  read: (bytes, at) => bytes.readBigInt64BE(at),
  key: String,
}

export const varint: Native<bigint> = {
  expected: 'a bigint',
  compare: orders.byVarint,
  write: (writer, value) => typeof value === 'bigint' && writer.bytesCell(varintBytes(value)),
  read: readVarint,
  key: String,
}

const floating = {
  packs: true,
  compare: orders.byFloatBits,
  key: (value: number): string => (Object.is(value, -0) ? '-0' : String(value)),
}

/** A NaN may carry a sign, which would change its place in a set. */
const NAN_BITS = { double: 0x7ff8_0000_0000_0000n, float: 0x7fc0_0000 }

export const double: Native<number> = {
  ...floating,
  expected: 'a number',
  builtIn: { tag: 'NumberType', name: 'number' },
  size: 8,
  write(writer, value) {
    if (typeof value !== 'number') return false
    const start = writer.cell(8)
    if (Number.isNaN(value)) writer.view.setBigInt64(start, NAN_BITS.double)
    else writer.view.setFloat64(start, value)
    return true
  },
  read: (bytes, at) => bytes.readDoubleBE(at),
}

export const float: Native<number> = {
  ...floating,
  expected: 'a number within the range of a 32-bit float',
  size: 4,
  write(writer, value) {
    if (typeof value !== 'number' || Number.isFinite(Math.fround(value)) !== Number.isFinite(value)) return false
    const start = writer.cell(4)
    if (Number.isNaN(value)) writer.view.setInt32(start, NAN_BITS.float)
    else writer.view.setFloat32(start, value)
    return true
  },
  read: (bytes, at) => bytes.readFloatBE(at),
}
