import * as t from 'io-ts'
import { beforeAll, expect, it } from 'vitest'
import { cached, FallbackOperator } from '../../src/fallback/index.js'
import { freshKeyspace } from '../support/cassandra.js'
import { deferred } from './manual-clock.js'
import { down, migrate, scripted, startCache, throughProxy } from './support.js'

const echo = cached('echo', { args: [t.string], result: t.string, ttl: '1d' })
const silence = { forward: false, reply: 'none' } as const

let place: Awaited<ReturnType<typeof freshKeyspace>>
beforeAll(async () => {
  place = await freshKeyspace()
  await migrate(place, echo)
})

async function setUp(options: Parameters<typeof startCache>[1] = {}) {
  const proxied = await throughProxy(place)
  const cache = await startCache(proxied, options)
  const backend = scripted('fresh')
  return { ...proxied, cache, backend, call: await cache.wrap(echo, backend) }
}

it.each([
  [{ maxPendingWrites: 10 }, 10],
  [{ maxPendingBytes: 80 }, 10],
])('answers healthy calls while Cassandra hangs, and with %o sheds and counts the rest', async (limits, kept) => {
  const { proxy, cache, call } = await setUp(limits)
  const recovered = deferred()
  proxy.intercept(() => ({ delay: recovered.promise }))
  for (let index = 100; index < 200; index++) expect(await call(`${index}`)).toBe('fresh')
  expect([cache.status().pendingWrites, call.status().counts.shed]).toEqual([kept, 100 - kept])
  recovered.resolve(undefined)
  await cache.flush()
  for (let index = 200; index < 210; index++) await call(`${index}`)
  await cache.flush()
  expect([cache.status().pendingWrites, call.status().counts.stored]).toEqual([0, kept + 10])
})

it('keeps one waiting write for a hot key: the latest', async () => {
  const { proxy, cache, call, backend } = await setUp()
  const recovered = deferred()
  proxy.intercept(() => ({ delay: recovered.promise }))
  for (let index = 0; index < 100; index++) {
    backend.next = `${index}`
    await call('hot')
  }
  expect(cache.status().pendingWrites).toBe(1)
  backend.next = down
  const reading = call('hot')
  recovered.resolve(undefined)
  expect(await reading).toBe('99')
})

it('reports a write that fails, and fails no call', async () => {
  const { proxy, cache, call } = await setUp()
  proxy.intercept(({ text }) =>
    text.startsWith('INSERT') ? { forward: false, reply: { invalid: 'no room' } } : undefined,
  )
  expect(await call('a')).toBe('fresh')
  await cache.flush()
  expect(cache.events('writeFailed')).toMatchObject([{ error: { message: 'no room' } }])
})

it("gives the backend's error when the cache hangs too", async () => {
  const { proxy, cache, call, backend } = await setUp({ readTimeout: 20 })
  proxy.intercept(() => silence)
  backend.next = down
  await expect(call('a')).rejects.toBe(down)
  expect(cache.events('miss')).toMatchObject([{ reason: 'store-failed', error: { code: 'call-timeout' } }])
})

it('in reversed mode stops waiting for a Cassandra that hangs, and goes back to it afterwards', async () => {
  const { proxy, cache, call } = await setUp({ headStart: 100 })
  await call('known')
  await cache.flush()
  call.setMode('reversed')
  proxy.intercept(({ text }) => (text.includes('asked_at') ? { delay: 1000 } : undefined))
  const reads = () => proxy.requests.filter(({ text }) => text.includes('asked_at')).length
  const before = reads()
  await expect.poll(async () => (await call('known')) === 'fresh' && reads() > before + 2, { interval: 10 }).toBe(true)
  expect(cache.events('miss').filter(({ error }) => (error as { code: string }).code === 'call-timeout')).toHaveLength(
    2,
  )
  proxy.heal()
  await expect.poll(async () => (await call.answer('known')).source).toBe('cache')
})

it('starts while Cassandra is away, and gains its cache when it is back', async () => {
  const proxied = await throughProxy(place)
  proxied.proxy.cut()
  const cache = await startCache(proxied, { checkEvery: 50 })
  const call = await cache.wrap(echo, () => 'direct')
  expect(await call('a')).toBe('direct')
  expect(call.status()).toMatchObject({ ready: false, causes: [{ code: 'schema-unavailable' }] })
  await expect(call.evict('a')).rejects.toMatchObject({ code: 'cache-unavailable' })
  proxied.proxy.heal()
  await expect.poll(() => call.status().ready).toBe(true)
})

it('starts and closes while Cassandra hangs', async () => {
  const proxied = await throughProxy(place)
  const healthy = await startCache(proxied, { patience: 50 })
  const call = await healthy.wrap(echo, () => 'fresh')
  await expect.poll(() => call.status().ready).toBe(true)
  proxied.proxy.intercept(() => silence)
  await call('never written')
  await healthy.close()
  const late = await (await startCache(proxied, { patience: 50 })).wrap(echo, () => 'direct')
  expect([await late('a'), late.status().ready]).toEqual(['direct', false])
})

it('serves nothing until it has read the invalidations, and keeps a mode through an outage', async () => {
  const proxied = await throughProxy(place)
  proxied.proxy.intercept(({ text }) =>
    text.includes('cqlform_fallback') ? { forward: false, reply: { invalid: 'not now' } } : undefined,
  )
  const cache = await startCache(proxied)
  const call = await cache.wrap(echo, scripted())
  expect(call.status()).toMatchObject({ ready: false, causes: [{ message: expect.stringContaining('not now') }] })
  await expect(call('hot')).rejects.toBe(down)
  await new FallbackOperator(place).setMode('echo', 'reversed', { reason: 'test' })
  proxied.proxy.heal()
  await cache.refresh()
  proxied.proxy.cut()
  await cache.refresh()
  expect(call.status()).toMatchObject({ ready: true, state: 'reversed' })
})
