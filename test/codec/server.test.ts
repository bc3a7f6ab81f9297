import { deepStrictEqual } from 'node:assert'
import { types as driver } from 'cassandra-driver'
import fc from 'fast-check'
import * as t from 'io-ts'
import { describe, expect, it } from 'vitest'
import { comparatorOf } from '../../src/codec/compare.js'
import { cql } from '../../src/codec/cql.js'
import { compileCodec } from '../../src/codec/wire.js'
import { printCreate } from '../../src/cql/print.js'
import { printType } from '../../src/cql/quote.js'
import { native } from '../../src/model/data-type.js'
import { freshKeyspace, serverVersions } from '../support/cassandra.js'
import { type Case, codecCases, duration, scalars } from './arbitraries.js'
import { derive, liveFieldsOf } from './types.js'

const seed = Number(process.env.SEED ?? 1)
const prepare = { prepare: true }

describe.each(serverVersions)('on Cassandra %s', (version) => {
  /** The server's types have their fields in reverse, after one that the codec does not know. */
  async function install(codec: t.Mixed, key = 'id') {
    const { client, keyspace } = await freshKeyspace(version)
    const { type, types, errors } = derive(codec, keyspace)
    expect(errors).toEqual([])
    const live = types.map((each) => ({
      ...each,
      fields: [{ name: 'other', type: native('int') }, ...each.fields.toReversed()],
    }))
    for (const each of live) await client.execute(printCreate(each))
    const table = `${keyspace}.t`
    await client.execute(`CREATE TABLE ${table} (id int, v ${printType(type)}, PRIMARY KEY (${key}))`)
    const liveFields = liveFieldsOf(live)
    const read = async (id: number) =>
      (await client.execute(`SELECT (blob) v AS v FROM ${table} WHERE id = ?`, [id], prepare)).rows.map(
        (row) => row.v as Buffer,
      )
    const write = (id: number, bytes: unknown) =>
      client.execute(`INSERT INTO ${table} (id, v) VALUES (?, ?)`, [id, bytes], prepare)
    return { client, table, type, liveFields, read, write, ...compileCodec(codec, liveFields) }
  }

  const together = (cases: Case[]) => cql.tuple(cases.map(({ codec }) => t.union([codec, t.null])))

  it('gives back every value equal', async () => {
    const sampled = fc.sample(codecCases({ vectors: version === '5.0' }), { seed, numRuns: 16 })
    const vectors = Object.values(version === '5.0' ? scalars : {}).map(({ codec, values }) => {
      const filled = values.filter((value) => (value as string).length !== 0)
      return { codec: cql.vector(codec, 3), values: fc.tuple(filled, filled, filled) }
    })
    const cases = [...sampled, ...vectors, ...Object.values(scalars), duration]
    const { encode, decode, read, write } = await install(together(cases))
    await fc.assert(
      fc.asyncProperty(fc.tuple(...cases.map(({ values }) => values)), async (value) => {
        await write(1, encode(value))
        deepStrictEqual(decode((await read(1))[0]), value)
      }),
      { seed, numRuns: 60, endOnFailure: true },
    )
  })

  it('orders values as the server orders clustering keys', async () => {
    const cases = [
      ...Object.values(scalars),
      ...fc.sample(codecCases({ vectors: version === '5.0', ordered: true }), { seed, numRuns: 10 }),
    ]
    const { encode, read, write, type, liveFields } = await install(together(cases), 'id, v')
    const compare = comparatorOf(type, liveFields)
    for (const [id, { values }] of cases.entries()) {
      const sent = fc
        .sample(values, { seed, numRuns: 25 })
        .map((value) => encode(cases.map((_, at) => (at === id ? value : null))) as Buffer)
      await Promise.all(sent.map((bytes) => write(id, bytes)))
      const distinct = sent.sort(compare).filter((bytes, at) => at === 0 || compare(sent[at - 1], bytes) !== 0)
      expect(await read(id), cases[id].codec.name).toEqual(distinct)
    }
  })

  const Point = t.intersection([t.type({ x: cql.int }), t.partial({ tags: cql.set(t.string) })], 'Point')
  const literals: [t.Mixed, unknown, string][] = [
    [cql.bigint, -(2n ** 63n), '-9223372036854775808'],
    [cql.date, '1969-12-31', "'1969-12-31'"],
    [cql.decimal, '-0.050', '-0.050'],
    [cql.decimal, '1.5e+300', '1.5e300'],
    [cql.duration, { months: -14, days: -3, nanoseconds: -3_600_000_000_001n }, '-1y2mo3d1h1ns'],
    [cql.float, Math.fround(0.1), '0.1'],
    [cql.inet, '2001:db8::1', "'2001:0db8:0:0:0:0:0:1'"],
    [cql.inet, '10.0.0.255', "'10.0.0.255'"],
    [cql.smallint, -2, '-2'],
    [cql.time, '23:59:00.000000010', "'23:59:00.00000001'"],
    [cql.timestamp, new Date('1969-07-20T20:17:40.123Z'), "'1969-07-20T20:17:40.123Z'"],
    [cql.varint, 128n, '128'],
    [cql.varint, -128n, '-128'],
    [cql.varint, 0n, '0'],
    [
      t.union([t.type({ is: t.literal('on') }), t.type({ is: t.literal('off') })], 'State'),
      { is: 'off' },
      '{off: true}',
    ],
    [t.string, 'é😀', "'é😀'"],
    [cql.set(cql.int), new Set([3, -1, 2]), '{3, -1, 2}'],
    [cql.set(t.string), new Set(['😀', '\uffff', 'a']), "{'😀', '\uffff', 'a'}"],
    [
      cql.map(cql.decimal, t.array(t.string)),
      new Map([
        ['10', []],
        ['9.5', ['a']],
      ]),
      "{10: [], 9.5: ['a']}",
    ],
    [cql.set(Point), new Set([{ x: 1, tags: new Set(['b', 'a']) }, { x: 2 }]), "{{x: 1, tags: {'b', 'a'}}, {x: 2}}"],
  ]

  it('makes the bytes that the server makes of a literal', async () => {
    const codec = cql.tuple(literals.map(([each]) => each))
    const { client, table, read, decode, liveFields } = await install(codec)
    await client.execute(`INSERT INTO ${table} (id, v) VALUES (1, (${literals.map(([, , text]) => text).join(', ')}))`)
    const [bytes] = await read(1)
    const value = literals.map(([, each]) => each)
    expect(decode(bytes)).toStrictEqual(value)
    expect(compileCodec(codec, liveFields, { padded: true }).encode(value)).toEqual(bytes)
  })

  it('reads what the driver writes, and writes what it reads', async () => {
    const Item = t.partial(
      { id: cql.uuid, price: cql.decimal, count: cql.bigint, seenAt: cql.timestamp, tags: t.array(t.string) },
      'Item',
    )
    const { client, table, read, write, encode, decode } = await install(Item)
    const fields = {
      id: fc.uuid(),
      price: fc.bigInt().map((digits) => `${digits}.25`),
      count: scalars.bigint.values,
      seenAt: scalars.timestamp.values,
    }
    const tags = fc.array(scalars.text.values.filter(Boolean), { minLength: 1 })
    await fc.assert(
      fc.asyncProperty(fc.record({ ...fields, tags }, { noNullPrototype: true }), async (item) => {
        const theirs = {
          id: driver.Uuid.fromString(item.id),
          price: driver.BigDecimal.fromString(item.price),
          count: driver.Long.fromString(String(item.count)),
          seen_at: item.seenAt,
          tags: item.tags,
        }
        await Promise.all([write(1, theirs), write(2, encode(item))])
        expect(decode((await read(1))[0])).toStrictEqual(item)
        const { v } = (await client.execute(`SELECT v FROM ${table} WHERE id = 2`)).first()
        expect([String(v.id), String(v.price), String(v.count), v.seen_at, v.tags]).toEqual([
          item.id,
          item.price,
          String(item.count),
          item.seenAt,
          item.tags,
        ])
      }),
      { seed, numRuns: 40 },
    )
  })
})
