import { isDeepStrictEqual } from 'node:util'
import fc from 'fast-check'
import * as t from 'io-ts'
import { describe, expect, it } from 'vitest'
import { cql } from '../../src/codec/cql.js'
import { compileKey } from '../../src/codec/key.js'
import { codecCases } from './arbitraries.js'
import { wire } from './types.js'

const keyOf = (codec: t.Any, value: unknown) => compileKey([codec])([value])
const User = t.type({ id: cql.bigint, displayName: t.string }, 'User')
const user = { id: 7n, displayName: 'Ada' }
const Cash = t.type({ kind: t.literal('cash') })
const Card = t.type({ kind: t.literal('card'), last: t.string })

describe('the canonical key', () => {
  // Stored entries are found by these. A change here loses them all.
  it.each<[t.Any, unknown, string]>([
    [User, user, '[{"display_name":"Ada","id":7}]'],
    [t.string, 'a"é\n', '["a\\"é\\n"]'],
    [t.tuple([t.number, t.number, t.number, cql.float]), [-0, NaN, 1e21, 0.1], '[[-0,NaN,1e+21,0.1]]'],
    [
      t.tuple([t.boolean, cql.int, cql.varint, cql.decimal]),
      [true, -1, 10n ** 20n, '1.50'],
      '[[true,-1,100000000000000000000,"1.50"]]',
    ],
    [
      t.tuple([cql.timestamp, cql.date, cql.time]),
      [new Date(0), '2030-01-02', '09:30:00'],
      '[["1970-01-01T00:00:00.000Z","2030-01-02","09:30:00"]]',
    ],
    [t.tuple([cql.blob, cql.inet]), [Buffer.of(0, 255), '::1'], '[[0x00ff,"::1"]]'],
    [cql.uuid, 'abcdef00-0000-4000-8000-000000000000', '["abcdef00-0000-4000-8000-000000000000"]'],
    [cql.duration, { months: 1, days: 2, nanoseconds: 3n }, '[1mo2d3ns]'],
    [cql.set(cql.int), new Set([9, 10]), '[{10,9}]'],
    [
      cql.map(cql.int, t.array(t.string)),
      new Map([
        [2, []],
        [1, ['a']],
      ]),
      '[{1:["a"],2:[]}]',
    ],
    [t.record(t.string, cql.int), { b: 1, a: 2 }, '[{"a":2,"b":1}]'],
    [t.union([Cash, Card]), { kind: 'card', last: '4242' }, '[{"kind":"card","last":"4242"}]'],
    [t.array(t.union([t.string, t.null, t.undefined])), [null, undefined, '_'], '[[null,_,"_"]]'],
    [t.union([t.string, t.null]), null, '[]'],
  ])('keeps its stored form in case %#', (codec, value, key) => expect(keyOf(codec, value)).toBe(key))

  it('is equal exactly when the values are', () => {
    const pairs = codecCases().chain(({ codec, values }) =>
      fc.record({ codec: fc.constant(codec), a: values, b: values }),
    )
    const holds = fc.property(pairs, ({ codec, a, b }) => {
      const { encode, decode } = wire(codec)
      // Decoding puts sets, maps and fields in another order.
      expect(keyOf(codec, decode(encode(a)))).toBe(keyOf(codec, a))
      expect(keyOf(codec, a) === keyOf(codec, b)).toBe(isDeepStrictEqual(a, b))
    })
    fc.assert(holds, { seed: 1, numRuns: 400, endOnFailure: true })
  })

  it('does not change when an optional field, argument or variant is added', () => {
    const more = t.type({ a: t.union([t.string, t.null]), b: cql.optional(cql.int) })
    const Grown = t.intersection([t.partial({ c: t.string }), more, User], 'Renamed')
    expect(compileKey([Grown, cql.optional(cql.int)])([{ a: null, ...user }])).toBe(keyOf(User, user))
    expect(keyOf(t.union([Card, Cash]), { kind: 'cash' })).toBe(keyOf(Cash, { kind: 'cash' }))
  })

  class Account {
    readonly #tenant = 'a'
    id = 7n
    displayName = 'Ada'
    get tenant() {
      return this.#tenant
    }
  }

  it.each<[t.Any, unknown[], string]>([
    [User, [{ ...user, tenant: 'a' }], 'args[0].tenant'],
    [User, [{ ...user, tenant: null }], 'args[0].tenant'],
    [User, [{ ...user, [Symbol('tenant')]: 'a' }], 'args[0].Symbol(tenant)'],
    [User, [new Account()], 'args[0].tenant'],
    [User, [user, 'extra'], 'args[1]'],
    [t.strict({ users: t.array(User) }), [{ users: [user, { ...user, tenant: 'a' }] }], 'args[0].users[1].tenant'],
    [t.union([Cash, Card]), [{ kind: 'cash', last: '1' }], 'args[0].last'],
    [t.intersection([t.exact(User), t.partial({ a: t.string })]), [{ ...user, tenant: 'a' }], 'args[0].tenant'],
  ])('refuses what is not declared in case %#', (codec, args, path) => {
    const message = expect.stringContaining(`${path} is not declared`)
    expect(() => compileKey([codec])(args)).toThrow(expect.objectContaining({ code: 'undeclared-property', message }))
    expect(compileKey([codec], { ignoreUndeclared: true })(args)).toMatch(/^\[\{/)
  })

  it('passes over extra properties of an exact codec, undefined ones, and methods', () => {
    const key = keyOf(User, user)
    const withMethod = Object.assign(Object.create({ greet: () => 'hi' }), user)
    expect([
      keyOf(t.exact(User), new Account()),
      keyOf(User, { ...user, tenant: undefined }),
      keyOf(User, withMethod),
    ]).toEqual([key, key, key])
  })

  it.each<[t.Any, unknown]>([
    [t.string, '\ud800'],
    [cql.int, '7'],
    [t.refinement(t.string, Boolean), ''],
    [t.partial({ a: t.string }), new Map([['a', 'b']])],
    [t.union([Cash, Card]), { kind: 'gold' }],
  ])('refuses what its codec refuses in case %#', (codec, value) => {
    expect(() => keyOf(codec, value)).toThrow(expect.objectContaining({ code: 'value-refused' }))
  })

  it('refuses a codec that says nothing of its values', () => {
    expect(() => compileKey([t.type({ a: t.unknown })])).toThrow(/args\[0\]\.a is unknown/)
  })
})
