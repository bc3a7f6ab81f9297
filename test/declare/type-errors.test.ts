import { beforeAll, expect, test } from 'vitest'
import { consumerFolder, typeErrors } from '../support/consumer.js'

const START = `import { bindTable, cql, table, view } from 'cqlform'
import * as t from 'io-ts'
declare const client: import('cassandra-driver').Client
const Offer = t.type({ title: t.string }, 'Offer')
const columns = { id: cql.bigint, at: cql.timestamp, offer: Offer, note: cql.optional(t.string) }
const offers = table('offers', { columns, partitionKey: ['id'], clusteringKey: ['at'] })
const bound = await bindTable(offers, { client })
const row = { id: 1n, at: new Date(), offer: { title: 'a' } }
await bound.encodeRow(row)
`

// Each is one line with one mistake, beside a word that the message must hold.
const MISTAKES = [
  ["table('a', { columns, partitionKey: ['id'], clusteringKey: ['att'] })", '"att"'],
  ["table('a', { columns, partitionKey: ['id'], clusteringKey: ['at'], clusteringOrder: { id: 'desc' } })", "'id'"],
  ["table('a', { columns, partitionKey: ['id'], clusteringKey: ['at'], clusteringOrder: { at: 'DESC' } })", '"desc"'],
  ["table('a', { columns, partitionKey: ['id'], static: ['notes'] })", '"notes"'],
  ["table('a', { columns, partitionKey: ['id'], masks: { notes: 'default' } })", 'notes'],
  ["table('a', { columns, partitionKey: ['id'], indexes: [{ on: 'notes' }] })", '"notes"'],
  ["table('a', { columns, partitionKey: ['id'], options: { gc_grace: 1 } })", 'gc_grace'],
  ["table('a', { columns: { id: 'uuid' }, partitionKey: ['id'] })", "'string'"],
  ["view('a', { from: offers, partitionKey: ['notes'] })", '"notes"'],
  ['cql.storedAs(t.string, cql.int)', 'number'],
  ['cql.encodedAs(t.string, cql.blob)', 'Buffer'],
  ['bound.encodeRow({ ...row, id: 1 })', 'bigint'],
  ['bound.encodeKey({ id: 1n })', "'at'"],
  ["bound.encodeColumn('at', 'today')", 'Date'],
  ['void (await bound.decodeRows({ rows: [] }))[0].offer.price', 'price'],
]

let errors: ReturnType<typeof typeErrors>

beforeAll(async () => {
  const text = START + MISTAKES.map(([line]) => line).join('\n')
  errors = typeErrors(await consumerFolder({ 'schema.ts': text }), ['schema.ts'])
})

const firstLine = START.split('\n').length

test('what is right has no error', () => expect(errors.filter(({ line }) => line < firstLine)).toEqual([]))

test.each(MISTAKES.map(([line, word], at) => [line, word, at] as const))('%s is one short error', (_, word, at) => {
  const found = errors.filter(({ line }) => line === firstLine + at).map(({ message }) => message)
  expect(found).toEqual([expect.stringContaining(word)])
  expect(found[0].length, found[0]).toBeLessThan(400)
})
