import { types } from 'node:util'
import { malformed } from '../cells.js'
import { Refusal } from '../refusal.js'
import { fromZigzag, readVint, toZigzag, writeVint } from './integers.js'
import type { Native } from './native.js'
import { int, long } from './numbers.js'
import * as orders from './orders.js'

/** CQL's `duration`. The three parts do not convert into each other, and share one sign. */
export interface CqlDuration {
  readonly months: number
  readonly days: number
  readonly nanoseconds: bigint
}

export const duration: Native<CqlDuration> = {
  expected: 'a duration: { months, days, nanoseconds }, all of one sign, with nanoseconds a bigint',
  compare: orders.byBytes,
  is(value): value is CqlDuration {
    const { months, days, nanoseconds } = (value ?? {}) as Partial<CqlDuration>
    if (!int.is(months) || !int.is(days) || !long.is(nanoseconds)) return false
    const parts = [months, days, nanoseconds]
    return parts.every((part) => part >= 0) || parts.every((part) => part <= 0)
  },
  write(writer, { months, days, nanoseconds }) {
    for (const part of [months, days, nanoseconds]) writeVint(writer, toZigzag(BigInt(part)))
  },
  read(bytes, at, size) {
    const months = readVint(bytes, at)
    const days = readVint(bytes, months.next)
    const nanoseconds = readVint(bytes, days.next)
    if (nanoseconds.next !== at + size) throw malformed()
    return {
      months: Number(fromZigzag(months.value)),
      days: Number(fromZigzag(days.value)),
      nanoseconds: fromZigzag(nanoseconds.value),
    }
  },
  key: ({ months, days, nanoseconds }) => `${months}mo${days}d${nanoseconds}ns`,
}

const HIGH_WORD = 2 ** 32
const LATEST_DATE = 8.64e15

/** Test runners and the `vm` module have a `Date` of their own. */
function isDate(value: unknown): value is Date {
  return value instanceof Date || types.isDate(value)
}

export const timestamp: Native<Date> = {
  expected: 'a valid Date',
  size: 8,
  packs: true,
  compare: orders.bySignedBytes,
  is: (value): value is Date => isDate(value) && !Number.isNaN(value.getTime()),
  write(writer, value) {
    const milliseconds = value.getTime()
    writer.int32(Math.floor(milliseconds / HIGH_WORD))
    writer.int32(milliseconds | 0)
  },
  read(bytes, at) {
    const milliseconds = bytes.readInt32BE(at) * HIGH_WORD + bytes.readUInt32BE(at + 4)
    if (Math.abs(milliseconds) > LATEST_DATE) throw new Refusal('is beyond the range of a Date')
    return new Date(milliseconds)
  },
  key: (value) => `"${value.toISOString()}"`,
}
