import { deepStrictEqual } from 'node:assert'
import fc from 'fast-check'
import * as t from 'io-ts'
import { describe, expect, it } from 'vitest'
import { isCqlformError } from '../../src/base/diagnostic.js'
import { splitCells } from '../../src/codec/cells.js'
import { comparatorOf } from '../../src/codec/compare.js'
import { cql } from '../../src/codec/cql.js'
import { compileCodec } from '../../src/codec/wire.js'
import { codecCases, scalars } from './arbitraries.js'
import { derive, wire } from './types.js'

const seed = 1
const failure = (code: string, message: string) =>
  expect.objectContaining({ code, message: expect.stringContaining(message) })
const Positive = t.brand(cql.int, (value): value is never => value > 0, 'Positive')
const Cash = t.type({ kind: t.literal('cash') })
const Card = t.type({ kind: t.literal('card'), last: t.string })
const Payment = t.union([Cash, Card], 'Payment')

function roundTrip(codec: t.Any, value: unknown) {
  const { encode, decode } = wire(codec)
  return decode(encode(value))
}

describe('values', () => {
  const cases = codecCases().chain(({ codec, values }) => values.map((value) => ({ codec, value })))

  it('come back equal, and pass their codec', () => {
    const holds = fc.property(cases, ({ codec, value }) => deepStrictEqual(roundTrip(codec, value), value))
    fc.assert(holds, { seed, numRuns: 500, endOnFailure: true })
  })

  it('give a clear error when their bytes are damaged', () => {
    const holds = fc.property(cases, fc.nat(), fc.nat(255), fc.boolean(), ({ codec, value }, place, byte, cut) => {
      const { encode, decode } = wire(codec)
      const bytes = Buffer.from(encode(value) as Buffer)
      if (!cut) bytes[place % bytes.length] = byte
      try {
        decode(cut ? bytes.subarray(0, place % (bytes.length + 1)) : bytes)
      } catch (error) {
        expect(isCqlformError(error) && error.code).toBe('value-unreadable')
      }
    })
    fc.assert(holds, { seed, numRuns: 300, endOnFailure: true })
  })

  it('keep their bytes while later ones are written, whatever their size', () => {
    const { encode, decode } = wire(cql.set(t.string))
    const values = [10, 5000, 3, 100_000, 20_000, 20_000, 1].map(
      (length) => new Set(['é'.repeat(length), 'a'.repeat(length)]),
    )
    expect(values.map(encode).map(decode)).toEqual(values)
  })

  it.each(Object.entries(scalars))('in a set or map of %s are sorted, however many', (_, { codec, values }) => {
    const compare = comparatorOf(derive(codec).type, () => undefined)
    const holds = fc.property(
      fc.uniqueArray<unknown>(values, { maxLength: 30, size: 'max', selector: fc.stringify }),
      (keys) => {
        const map = new Map(keys.map((key, at) => [key, 'x'.repeat(at * 9)]))
        const { encode, decode } = wire(cql.map(codec, t.string))
        const bytes = encode(map) as Buffer
        const stored = splitCells(bytes, 4).filter((_, at) => at % 2 === 0) as Buffer[]
        expect(stored).toEqual(stored.toSorted(compare))
        deepStrictEqual(decode(bytes), map)
      },
    )
    fc.assert(holds, { seed, numRuns: 15 })
  })

  it('spell every day as Date does', () => {
    const { encode, decode } = wire(cql.date)
    for (let day = -26_000; day < 48_000; day++) {
      const text = new Date(day * 86_400_000).toISOString().slice(0, 10)
      const bytes = encode(text) as Buffer
      if (bytes.readUInt32BE() !== day + 2 ** 31 || decode(bytes) !== text) expect.unreachable(text)
    }
  })

  it('make the same bytes of a short decimal as of its unscaled varint', () => {
    const edges = [7, 15, 23, 31, 39].flatMap((bits) =>
      [-1n, 0n, 1n].flatMap((by) => [2n ** BigInt(bits) + by, -(2n ** BigInt(bits)) + by]),
    )
    for (const edge of [0n, ...edges])
      expect(wire(cql.decimal).encode(String(edge))?.subarray(4)).toEqual(wire(cql.varint).encode(edge))
  })

  it('go through a custom codec, which may itself encode', () => {
    const inner = wire(t.array(t.string))
    const Packed = new t.Type(
      'Packed',
      t.array(t.string).is,
      (bytes) => t.success(inner.decode(bytes as Buffer)),
      (items) => inner.encode(items) as Buffer,
    )
    const value = { before: 'a', packed: ['b', 'c'] }
    expect(roundTrip(t.type({ before: t.string, packed: cql.encodedAs(Packed, cql.blob) }, 'Outer'), value)).toEqual(
      value,
    )
  })

  it('let a custom codec stand for null', () => {
    const Maybe = new t.Type(
      'Maybe',
      t.array(t.string).is,
      (text) => t.success(text === null ? [] : [text as string]),
      (items) => items[0] ?? null,
    )
    const { encode, decode } = wire(cql.encodedAs(Maybe, t.union([t.string, t.null])))
    expect([encode([]), decode(null), decode(encode(['a']))]).toEqual([null, [], ['a']])
  })

  it('are absent in the way that their codec spells it', () => {
    const codec = t.intersection(
      [t.type({ a: t.union([t.string, t.null]), b: cql.optional(t.string) }), t.partial({ c: t.string })],
      'R',
    )
    expect(roundTrip(codec, { a: null, b: undefined })).toStrictEqual({ a: null, b: undefined })
    expect(wire(cql.optional(codec)).encode(undefined)).toBeNull()
  })

  it.each<[t.Any, string, string]>([
    [cql.uuid, 'ABCDEF00-0000-4000-8000-000000000000', 'abcdef00-0000-4000-8000-000000000000'],
    [cql.decimal, '+007.50', '7.50'],
    [cql.decimal, '1e-7', '0.0000001'],
    [cql.decimal, '1E21', '1e+21'],
    [cql.decimal, '-0', '0'],
    [cql.time, '09:30', '09:30:00'],
    [cql.time, '09:30:00.25', '09:30:00.250'],
    [cql.inet, '2001:DB8:0:0:0:0:0:1', '2001:db8::1'],
    [cql.inet, '::ffff:a00:1', '::ffff:10.0.0.1'],
  ])('have one spelling, to which io-ts decodes case %#', (codec, typed, usual) => {
    expect([codec.is(typed), codec.decode(typed), roundTrip(codec, usual)]).toEqual([false, t.success(usual), usual])
  })
})

describe('refusals', () => {
  it.each<[t.Any, unknown, string]>([
    [cql.int, 1.5, 'R.f is not an integer'],
    [cql.int, 2 ** 31, 'R.f is not an integer'],
    [cql.tinyint, 128, 'R.f is not an integer from -128 to 127'],
    [cql.bigint, 1, 'R.f is not a bigint'],
    [cql.bigint, 2n ** 63n, 'R.f is not a bigint that fits'],
    [cql.float, 1e39, 'R.f is not a number within'],
    [t.boolean, 'false', 'R.f is not a boolean'],
    [t.string, undefined, 'R.f is missing'],
    [t.string, 'a\ud800', 'R.f is not a string with no lone surrogate'],
    [t.string, `${'a'.repeat(100)}\udc00`, 'R.f is not a string with no lone surrogate'],
    [cql.ascii, 'é', 'R.f is not an ASCII string'],
    [cql.timestamp, new Date(NaN), 'R.f is not a valid Date'],
    [cql.date, '2030-02-29', 'R.f is not a date'],
    [cql.date, '2030-02-00', 'R.f is not a date'],
    [cql.date, '2130-02-30', 'R.f is not a date'],
    [cql.decimal, 1.5, 'R.f is not a decimal'],
    [cql.uuid, 'abcdef00_0000-4000-8000-000000000000', 'R.f is not a UUID'],
    [cql.timeuuid, 'abcdef00-0000-4000-8000-000000000000', 'R.f is not a version 1 UUID'],
    [cql.inet, '1.2.3', 'R.f is not an IP address'],
    [cql.duration, { months: 1, days: -1, nanoseconds: 0n }, 'R.f is not a duration'],
    [cql.optional(t.string), null, 'R.f is null'],
    [t.union([t.string, t.null]), undefined, 'R.f is missing'],
    [t.refinement(t.union([t.string, t.null]), Boolean), null, 'R.f is null'],
    [t.intersection([t.type({ a: t.string }), t.partial({ a: t.string })], 'I'), {}, 'R.f.a is missing'],
    [
      t.union(
        [t.refinement(Payment, ({ kind }) => kind === 'card', 'Online'), t.type({ kind: t.literal('gift') })],
        'Any',
      ),
      { kind: 'cash' },
      'R.f is not a valid Online',
    ],
    [t.array(Positive), [1, 0], 'R.f[1] is not a valid Positive'],
    [cql.storedAs(t.Int, t.number), 1.5, 'R.f is not a valid Int'],
    [t.keyof({ a: null }), 'b', 'R.f is not a valid "a"'],
    [t.union([t.literal('a'), t.literal('b')]), 'c', 'R.f is not a valid'],
    [t.refinement(Payment, ({ kind }) => kind === 'card', 'Online'), { kind: 'cash' }, 'R.f is not a valid Online'],
    [
      t.intersection([t.refinement(t.type({ a: cql.int }), ({ a }) => a > 0, 'Part'), t.partial({})], 'I'),
      { a: 0 },
      'R.f is not a valid Part',
    ],
    [t.record(t.keyof({ a: null, b: null }), t.string), { a: '' }, 'R.f is not a valid'],
    [t.record(t.string, t.string), new Map([['a', 'b']]), 'R.f is not an object'],
    [cql.map(t.string, t.string), { a: 'b' }, 'R.f is not a Map'],
    [cql.set(t.string), ['a'], 'R.f is not a Set'],
    [cql.set(cql.decimal), new Set(['1.0', '2', '1.00']), 'R.f has two elements'],
    [cql.set(cql.timestamp), new Set([...Array(20).keys(), 7].map((time) => new Date(time))), 'R.f has two elements'],
    [t.tuple([t.string]), ['a', 'b'], 'R.f is not an array of 1'],
    [cql.vector(cql.float, 2), [1], 'R.f is not an array of 2'],
    [Payment, { kind: 'gold' }, 'R.f.kind is none of "cash" and "card"'],
    [Payment, { kind: 'card' }, 'R.f.last is missing'],
  ])('name the path in case %#', (codec, f, message) => {
    expect(() => wire(t.type({ f: codec }, 'R')).encode({ f })).toThrow(failure('value-refused', message))
  })

  it('never show the value', () => {
    expect(() => wire(cql.map(t.string, cql.uuid)).encode(new Map([['hunter2', 'hunter2']]))).not.toThrow(/hunter2/)
  })
})

describe('across releases', () => {
  const Old = t.type({ id: cql.int, paid: Payment }, 'Order')
  const NewPayment = t.union([Cash, Card, t.type({ kind: t.literal('gift') })], 'Payment')
  const New = t.intersection([t.type({ id: cql.int, paid: NewPayment }), t.partial({ note: t.string })], 'Order')
  const order = { id: 1, paid: { kind: 'cash' } } as const

  it('each reads the other, and trailing nulls are left out', () => {
    const [before, old, next] = [wire(Old), wire(Old, New), wire(New)]
    expect(next.decode(before.encode(order))).toStrictEqual(order)
    expect(next.encode(order)).toEqual(before.encode(order))
    for (const reader of [before, old]) expect(reader.decode(next.encode({ ...order, note: 'x' }))).toStrictEqual(order)
  })

  it('says why a value does not read', () => {
    const gift = wire(New).encode({ id: 0, paid: { kind: 'gift' } })
    expect(() => wire(Old).decode(gift)).toThrow(
      failure('value-unreadable', 'Order.paid holds a variant that this release does not know'),
    )
    const Required = t.type({ ...Old.props, note: t.string }, 'Order')
    expect(() => wire(Required).decode(wire(Old).encode(order))).toThrow(
      failure('value-unreadable', 'Order.note is null'),
    )
    expect(() => wire(Positive).decode(wire(cql.int).encode(0))).toThrow(
      failure('value-unreadable', 'is not a valid Positive'),
    )
    const both = wire(t.type({ a: t.boolean, b: t.boolean }, 'Both')).encode({ a: true, b: true })
    expect(() => wire(t.union([Cash, t.type({ kind: t.literal('gift') })], 'P')).decode(both)).toThrow(
      /more than one variant/,
    )
  })

  it('takes a variant that is false for one that is not set', () => {
    const flags = wire(t.type({ cash: t.boolean, gift: t.boolean }, 'Flags'))
    const { decode } = wire(t.union([Cash, t.type({ kind: t.literal('gift') })], 'P'))
    expect(decode(flags.encode({ cash: false, gift: true }))).toEqual({ kind: 'gift' })
    expect(() => decode(flags.encode({ cash: false, gift: false }))).toThrow(/holds no variant/)
  })

  it('refuses to compile against types that lack something', () => {
    expect(() => wire(New, Old)).toThrow(failure('type-not-migrated', 'The type order has no note yet'))
    expect(() => wire(Old, t.type({ id: t.string, paid: Payment }, 'Order'))).toThrow(/holds id as text, not as int/)
    expect(() => compileCodec(Old, () => undefined, { typeSuffix: '_v2' })).toThrow(/order_v2 does not exist/)
    expect(wire(Old, Old, { typeSuffix: '_v2' }).encode(order)).toEqual(wire(Old).encode(order))
  })
})
