import fc from 'fast-check'
import * as t from 'io-ts'
import { cql } from '../../src/codec/cql.js'

/** A codec, with values of it. */
export interface Case {
  codec: t.Mixed
  values: fc.Arbitrary<unknown>
}

const long = fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n })
const decoded = (codec: t.Mixed, texts: fc.Arbitrary<string>): Case => ({
  codec,
  values: texts.map((text) => {
    const result = codec.decode(text)
    if (result._tag === 'Left') throw new Error(`${codec.name} refuses ${text}`)
    return result.right
  }),
})
const dates = fc.date({ noInvalidDate: true })
const pad = (number: number, width = 2) => String(number).padStart(width, '0')

export const scalars = {
  ascii: { codec: cql.ascii, values: fc.string({ unit: 'binary-ascii' }) },
  bigint: { codec: cql.bigint, values: long },
  blob: { codec: cql.blob, values: fc.uint8Array().map((bytes) => Buffer.from(bytes)) },
  boolean: { codec: t.boolean, values: fc.boolean() },
  date: { codec: cql.date, values: dates.map((date) => date.toISOString().replace(/T.*/, '')) },
  decimal: decoded(
    cql.decimal,
    // No trailing zero, since the server takes 1.0 and 1.00 for one element of a set.
    fc
      .tuple(
        fc.oneof(fc.bigInt(), fc.bigInt(-20n, 20n)),
        fc.oneof(fc.integer({ min: -400, max: 400 }), fc.integer({ min: -3, max: 1 })),
      )
      .map(([digits, exponent]) => `${digits}7e${exponent}`),
  ),
  double: { codec: t.number, values: fc.double() },
  float: { codec: cql.float, values: fc.float() },
  inet: decoded(cql.inet, fc.oneof(fc.ipV4(), fc.ipV6())),
  int: { codec: cql.int, values: fc.integer() },
  smallint: { codec: cql.smallint, values: fc.integer({ min: -32768, max: 32767 }) },
  text: { codec: t.string, values: fc.oneof(fc.string({ unit: 'binary' }), fc.string({ maxLength: 80, size: 'max' })) },
  time: decoded(
    cql.time,
    fc
      .tuple(fc.nat(23), fc.nat(59), fc.nat(59), fc.nat(999_999_999))
      .map(([h, m, s, n]) => `${pad(h)}:${pad(m)}:${pad(s)}.${n}`),
  ),
  timestamp: { codec: cql.timestamp, values: dates },
  timeuuid: {
    codec: cql.timeuuid,
    values: fc.oneof(
      fc.uuid({ version: 1 }),
      fc.uuid().map((uuid) => `00000001-0002-1003-80${uuid.slice(21)}`),
    ),
  },
  tinyint: { codec: cql.tinyint, values: fc.integer({ min: -128, max: 127 }) },
  uuid: { codec: cql.uuid, values: fc.oneof(fc.uuid(), fc.uuid({ version: 1 })) },
  varint: { codec: cql.varint, values: fc.oneof(fc.bigInt(), fc.bigInt(-300n, 300n)) },
} satisfies Record<string, Case>

export const duration: Case = {
  codec: cql.duration,
  values: fc
    .tuple(fc.nat(), fc.nat(), fc.bigInt(0n, 2n ** 63n - 1n), fc.nat(63), fc.constantFrom(1, -1))
    .map(([months, days, nanoseconds, shift, sign]) => ({
      months: months * sign || 0,
      days: days * sign || 0,
      nanoseconds: (nanoseconds >> BigInt(shift)) * BigInt(sign),
    })),
}

const PROPERTIES = ['id', 'validUntil', 'constructor', '__proto__', 'toString', 'select', 'it\'s "x"\\\n']

/** Objects with the usual prototype, even when they have a property named `__proto__`. */
function objects(entries: [string, fc.Arbitrary<unknown>][], omissible: string[] = []) {
  return fc
    .tuple(...entries.map(([, values]) => values))
    .map((values) =>
      Object.fromEntries(
        entries
          .map(([name], at) => [name, values[at]])
          .filter(([name, value]) => value !== undefined || !omissible.includes(name as string)),
      ),
    )
}

const unique = (values: fc.Arbitrary<unknown>) =>
  fc.uniqueArray(values, {
    maxLength: 5,
    selector: (value) =>
      fc
        .stringify(Object.is(value, -0) ? 0 : value)
        .split('')
        .sort()
        .join(''),
  })

/** Random codecs, every kind inside every other. Types are named `T1`, `T2` and so on. */
export function codecCases({ vectors = true, ordered = false } = {}): fc.Arbitrary<Case> {
  let count = 0
  const typeName = () => `T${++count}`
  const tree = (depth: number, isOrdered: boolean): fc.Arbitrary<Case> => {
    const leaf = fc.constantFrom<Case>(...Object.values(scalars), ...(isOrdered ? [] : [duration]))
    if (depth === 0) return leaf
    const inner = tree(depth - 1, isOrdered)
    const key = isOrdered ? inner : tree(depth - 1, true)
    const record = fc
      .tuple(
        fc.shuffledSubarray(PROPERTIES, { minLength: 1, maxLength: 4 }),
        fc.array(fc.tuple(inner, fc.nat(3)), { minLength: 4, maxLength: 4 }),
      )
      .map(([properties, fields]) => {
        const required: [string, t.Mixed][] = []
        const partial: [string, t.Mixed][] = []
        const entries = properties.map((property, at): [string, fc.Arbitrary<unknown>] => {
          const [{ codec, values }, spelling] = fields[at]
          if (spelling === 0) partial.push([property, codec])
          else required.push([property, [codec, t.union([codec, t.null]), t.union([t.undefined, codec])][spelling - 1]])
          return [
            property,
            spelling === 1 ? values : fc.option(values, { nil: spelling === 2 ? null : undefined, freq: 3 }),
          ]
        })
        const parts = [t.type(Object.fromEntries(required)), t.partial(Object.fromEntries(partial))] as const
        return { parts, entries, omissible: partial.map(([property]) => property) }
      })
    return fc.oneof(
      leaf,
      inner.map(({ codec, values }) => ({ codec: t.array(codec), values: fc.array(values, { maxLength: 3 }) })),
      key.map(({ codec, values }) => ({
        codec: cql.set(codec),
        values: unique(values).map((items) => new Set(items)),
      })),
      fc.tuple(key, inner).map(([keys, { codec, values }]) => ({
        codec: cql.map(keys.codec, codec),
        values: unique(keys.values).chain((all) =>
          fc.tuple(...all.map((each) => fc.tuple(fc.constant(each), values))).map((entries) => new Map(entries)),
        ),
      })),
      inner.map(({ codec, values }) => ({
        codec: t.record(t.string, codec),
        values: fc
          .array(fc.tuple(fc.constantFrom(...PROPERTIES, '', 'é'), values), { maxLength: 3 })
          .map(Object.fromEntries),
      })),
      fc.tuple(inner, inner).map(([a, b]) => ({
        codec: t.tuple([a.codec, t.union([b.codec, t.null])]),
        values: fc.tuple(a.values, fc.option(b.values)),
      })),
      {
        weight: 3,
        arbitrary: record.map(({ parts, entries, omissible }) => ({
          codec: t.intersection([...parts], typeName()),
          values: objects(entries, omissible),
        })),
      },
      record.map(({ parts, entries, omissible }) => ({
        codec: t.union(
          [t.type({ kind: t.literal('none') }), t.intersection([t.type({ kind: t.literal('some') }), ...parts])],
          typeName(),
        ),
        values: fc.oneof(
          objects([['kind', fc.constant('none')]]),
          objects([['kind', fc.constant('some')], ...entries], omissible),
        ),
      })),
      {
        weight: vectors ? 1 : 0,
        // The server refuses an empty element in a vector.
        arbitrary: inner.map(({ codec, values }) => {
          const filled = values.filter((value) => value !== '' && !(Buffer.isBuffer(value) && value.length === 0))
          return { codec: cql.vector(codec, 2), values: fc.tuple(filled, filled) }
        }),
      },
    )
  }
  return tree(3, ordered)
}
