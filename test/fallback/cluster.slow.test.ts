import { policies } from 'cassandra-driver'
import * as t from 'io-ts'
import { expect, it, vi } from 'vitest'
import { cql } from '../../src/codec/cql.js'
import { cached, entryKey } from '../../src/fallback/index.js'
import { connectTo, privateCluster } from '../support/cassandra.js'
import { down, migrate, scripted, startCache } from './support.js'

const label = cached('label', { args: [cql.int], result: t.string, ttl: '1d' })
const keys = Array.from({ length: 90 }, (_, key) => key)

it('loses only the entries of a dead node, and none with three replicas, where an eviction holds after it returns', async () => {
  const cluster = await privateCluster({ nodes: 3, fast: false, settings: { hinted_handoff_enabled: false } })
  const reconnection = new policies.reconnection.ConstantReconnectionPolicy(200)
  const client = await connectTo(cluster.node(0).host, { isMetadataSyncEnabled: true, policies: { reconnection } })
  async function setUp(replicas: number) {
    const place = { client, keyspace: `copies_${replicas}` }
    await client.execute(
      `CREATE KEYSPACE ${place.keyspace} WITH replication = {'class': 'SimpleStrategy', 'replication_factor': ${replicas}}`,
    )
    await migrate(place, label)
    const cache = await startCache(place)
    const backend = scripted('stored')
    const call = await cache.wrap(label, backend)
    await Promise.all(keys.map((key) => call(key)))
    await cache.flush()
    backend.next = down
    return { call, read: (some = keys) => Promise.all(some.map((key) => call(key).catch(() => 'miss'))) }
  }
  const [single, triple] = [await setUp(1), await setUp(3)]

  const execute = vi.spyOn(client, 'execute')
  expect(new Set(await single.read())).toEqual(new Set(['stored']))
  expect(execute.mock.calls.length).toBeLessThan(keys.length / 2)

  const victim = cluster.node(2)
  const isLost = (key: number) =>
    client.getReplicas('copies_1', Buffer.from(entryKey(label, [key]), 'hex'))[0]?.address.startsWith(`${victim.host}:`)
  await victim.kill()
  expect(keys.some(isLost)).toBe(true)
  await expect
    .poll(() => single.read(), { timeout: 180_000, interval: 1500 })
    .toEqual(keys.map((key) => (isLost(key) ? 'miss' : 'stored')))
  await expect.poll(async () => new Set(await triple.read())).toEqual(new Set(['stored']))

  const evicted = keys.slice(0, 30)
  await Promise.all(evicted.map((key) => triple.call.evict(key)))
  await cluster.restart(2)
  await expect.poll(() => client.hosts.values().every((host) => host.isUp())).toBe(true)
  expect(await triple.read()).toEqual(keys.map((key) => (key < evicted.length ? 'miss' : 'stored')))
})
