import assert from 'node:assert/strict'
import { fileURLToPath } from 'node:url'
import { types } from 'cassandra-driver'
import * as t from 'io-ts'
import { connectFallback, entryKey } from '../dist/fallback/index.js'
import { apply } from '../dist/index.js'
import { withKeyspace } from './support/cassandra.js'
import { Catalogue, catalogue, getCatalogue, getOffers, Offer, offersBetween } from './support/fallback-schema.js'
import { inFlight, measure } from './support/measure.js'
import { report } from './support/report.js'

const KEYS = 1000
const WIDTH = 64
const options = { prepare: true, consistency: types.consistencies.localQuorum }

function decoded(codec, value) {
  const result = codec.decode(value)
  assert.equal(result._tag, 'Right')
  return result.right
}

async function compare(title, width, operations, expected, { warmUps = 3, ...reporting } = {}) {
  const entries = Object.entries(operations).map(([name, operation]) => [
    name,
    (count) => inFlight(width, count, operation),
  ])
  const check = (result, _, name) =>
    name === 'bare bytes' ? assert(result.length > 0) : assert.deepEqual(result, expected, name)
  report(title, await measure(Object.fromEntries(entries), { check, warmUps, roundMs: 300 }), reporting)
}

await withKeyspace(async ({ host, keyspace, client }) => {
  await apply({
    hosts: [host],
    keyspace,
    paths: [fileURLToPath(new URL('support/fallback-schema.js', import.meta.url))],
  })
  await client.execute(`CREATE TABLE ${keyspace}.by_hand (id int PRIMARY KEY, value frozen<catalogue>)`)
  await client.execute(
    `CREATE TABLE ${keyspace}.offers_by_hand (id int, at timestamp, value frozen<offer>, PRIMARY KEY (id, at))`,
  )
  const rows = async (query, ...params) => (await client.execute(query, params, options)).rows
  const cache = await connectFallback({ client, keyspace })
  const [wrapped, ranged] = [
    await cache.wrap(getCatalogue, async () => catalogue),
    await cache.wrap(getOffers, (_, from, to) => offersBetween(from, to)),
  ]

  const keys = (count) => Array.from({ length: count }, (_, index) => [index % KEYS])
  const insert = `INSERT INTO ${keyspace}.by_hand (id, value) VALUES (?, ?) USING TTL 2592000`
  const writeByHand = async (index) => rows(insert, index % KEYS, decoded(Catalogue, catalogue))
  const filling = await measure(
    {
      cqlform: async (count) =>
        (await wrapped.warmUp({ keys: keys(count), rate: Infinity, concurrency: WIDTH })).stored,
      'driver and io-ts': (count) => inFlight(WIDTH, count, writeByHand).then(() => count),
    },
    { check: (stored, count) => assert.equal(stored, count), count: 5 * KEYS, warmUps: 4 },
  )
  report(`Warm-up, ${WIDTH} at a time`, filling)

  const answering = await measure(
    {
      cqlform: async (count) => {
        const { stored } = wrapped.status().counts
        await inFlight(WIDTH, count, (index) => wrapped(index))
        await cache.flush()
        return wrapped.status().counts.stored - stored
      },
      'driver and io-ts': (count) => inFlight(WIDTH, count, writeByHand).then(() => count),
    },
    { check: (stored, count) => assert.equal(stored, count), count: 5 * KEYS },
  )
  report('Healthy calls, until each answer is stored', answering)

  wrapped.setMode('open')
  const stored = keys(KEYS).map((args) => Buffer.from(entryKey(getCatalogue, args), 'hex'))
  const [select, selectBytes] = [
    `SELECT value FROM ${keyspace}.by_hand WHERE id = ?`,
    `SELECT (blob) value AS value FROM ${keyspace}.get_catalogue WHERE key = ?`,
  ]
  const reads = {
    cqlform: (index) => wrapped(index % KEYS),
    'driver and io-ts': async (index) => decoded(Catalogue, (await rows(select, index % KEYS))[0].value),
    'bare bytes': async (index) => (await rows(selectBytes, stored[index % KEYS]))[0].value,
  }
  await compare(`Cache reads of a nested value, ${WIDTH} at a time`, WIDTH, reads, catalogue, {
    // The server's compiler needs this long to settle.
    warmUps: 20,
    target: 2,
    floors: ['bare bytes'],
  })
  await compare('Cache reads of a nested value, one at a time', 1, reads, catalogue, { floors: ['bare bytes'] })

  const offers = offersBetween(0, 10_000_000)
  for (let from = 0; from < 10_000_000; from += 500_000) await ranged(1, new Date(from), new Date(from + 500_000))
  const answered = offers.map((_, index) => ({ ...offers[index % 500], at: offers[index].at }))
  await inFlight(WIDTH, answered.length, (index) =>
    rows(
      `INSERT INTO ${keyspace}.offers_by_hand (id, at, value) VALUES (1, ?, ?)`,
      answered[index].at,
      answered[index],
    ),
  )
  await cache.flush()
  ranged.setMode('open')
  for (const count of [10, 400, 4000]) {
    const range = [new Date(495_000), new Date(495_000 + count * 1000)]
    const query = `SELECT value FROM ${keyspace}.offers_by_hand WHERE id = 1 AND at >= ? AND at < ?`
    const byHand = async () =>
      decoded(
        t.array(Offer),
        (await rows(query, ...range)).map(({ value }) => value),
      )
    const rangeReads = { cqlform: () => ranged(1, ...range), 'driver and io-ts, no coverage': byHand }
    await compare(`Ranged reads of ${count} items, 8 at a time`, 8, rangeReads, answered.slice(495, 495 + count))
  }

  const window = [new Date(0), new Date(10_000)]
  ranged.setMode('auto')
  for (let answers = 0; answers < 400; answers++) await ranged(2, ...window).then(() => cache.flush())
  await ranged(3, ...window).then(() => cache.flush())
  ranged.setMode('open')
  const rereads = { cqlform: () => ranged(2, ...window), 'the same, answered once': () => ranged(3, ...window) }
  await compare('Ranged reads of 10 items that were answered 400 times', 8, rereads, offersBetween(0, 10_000))
  await cache.close()
})
