import * as t from 'io-ts'
import { beforeAll, describe, expect, it } from 'vitest'
import { systemClock } from '../../src/base/clock.js'
import { cached, entryKey, FallbackOperator } from '../../src/fallback/index.js'
import { freshKeyspace } from '../support/cassandra.js'
import { deferred, settled } from './manual-clock.js'
import { down, migrate, scripted, serverMovesOn, startCache } from './support.js'

const price = cached('price', { args: [t.string], result: t.string, ttl: '1d' })
const HOUR = 3_600_000

let place: Awaited<ReturnType<typeof freshKeyspace>>
beforeAll(async () => {
  place = await freshKeyspace()
  await migrate(place, price)
})

async function host(skew = 0) {
  const cache = await startCache(place, { clock: { ...systemClock, now: () => Date.now() + skew } })
  const backend = scripted<string>()
  const call = await cache.wrap(price, backend)
  return {
    cache,
    call,
    /** Asks now, and returns the function that answers and waits for the write. */
    ask(key: string) {
      const answer = deferred<string>()
      backend.next = answer.promise
      const asking = call(key)
      backend.next = down
      return async (value: string) => {
        answer.resolve(value)
        await asking
        await cache.flush()
      }
    },
    read: (key: string) => call(key).catch(() => 'miss'),
  }
}

it('keeps the later question in one process, within one millisecond and in any order of answers', async () => {
  const { ask, read } = await host()
  const [first, second, third] = [ask('one'), ask('one'), ask('one')]
  await settled()
  await Promise.all([second('z'), third('a'), first('y')])
  expect(await read('one')).toBe('a')
})

it('serves what is asked for straight after an eviction', async () => {
  const { ask, call, read } = await host()
  for (let round = 0; round < 20; round++) {
    await call.evict('again')
    await ask('again')(`${round}`)
    expect(await read('again')).toBe(`${round}`)
  }
})

describe.each([
  ['in step', 0, 0],
  ['an hour ahead and an hour behind', HOUR, -HOUR],
  ['an hour behind and an hour ahead', -HOUR, HOUR],
])('between hosts whose clocks are %s', (name, skewA, skewB) => {
  it('a slow, older answer does not overwrite a newer one', async () => {
    const [a, b] = [await host(skewA), await host(skewB)]
    const slow = a.ask(name)
    await serverMovesOn(a.cache, b.cache)
    await b.ask(name)('newer')
    await slow('older')
    expect([await a.read(name), await b.read(name)]).toEqual(['newer', 'newer'])
    expect((await b.call.answer(name)).ageMs).toBeLessThan(HOUR / 2)
  })

  it.each(['application', 'operator'])('an eviction by an %s holds against a call that was under way', async (who) => {
    const [a, b] = [await host(skewA), await host(skewB)]
    const key = name + who
    await a.ask(key)('wrong')
    const slow = a.ask(key)
    const evict = () =>
      who === 'operator' ? new FallbackOperator(place).evict('price', entryKey(price, [key])) : b.call.evict(key)
    expect(await evict()).toBe(true)
    await slow('wrong too')
    expect([await a.read(key), await evict()]).toEqual(['miss', false])
  })
})

it('recovers at the next check from a clock that leapt ahead', async () => {
  let skew = 0
  const cache = await startCache(place, { clock: { ...systemClock, now: () => Date.now() + skew } })
  const call = await cache.wrap(price, () => 'x')
  skew = HOUR
  await call('during the leap')
  await cache.refresh()
  await call('after the leap')
  await cache.flush()
  const [stored] = await new FallbackOperator(place).show('price', entryKey(price, ['after the leap']))
  expect(stored?.askedAt.getTime()).toBeLessThan(Date.now() + HOUR / 2)
})

it('evicts an entry that is stamped in the future', async () => {
  const { call, read } = await host()
  const row = `(0x${entryKey(price, ['future'])}, 'pinned', 0)`
  const stamp = (Date.now() + HOUR) * 1000
  await place.client.execute(
    `INSERT INTO ${place.keyspace}.price (key, value, stored_at) VALUES ${row} USING TIMESTAMP ${stamp}`,
  )
  expect(await read('future')).toBe('pinned')
  await call.evict('future')
  expect(await read('future')).toBe('miss')
})

it('does not let one such entry move the time of later writes', async () => {
  const { ask, call, cache } = await host()
  const row = `(0x${entryKey(price, ['far'])}, 0)`
  await place.client.execute(
    `INSERT INTO ${place.keyspace}.price (key, stored_at) VALUES ${row} USING TIMESTAMP ${(Date.now() + HOUR) * 1000}`,
  )
  await call.evict('far')
  await ask('near')('x')
  await cache.flush()
  const [stored] = await new FallbackOperator(place).show('price', entryKey(price, ['near']))
  expect(stored?.askedAt.getTime()).toBeLessThan(Date.now() + HOUR / 2)
})

describe('an operator', () => {
  const why = { reason: 'test' }

  it('sets a mode for every process, which lapses by itself', async () => {
    const [a, b] = [await host(HOUR), await host(-HOUR)]
    const operator = new FallbackOperator(place)
    const states = () => [a.call.status().state, b.call.status().state]
    a.call.setMode('forced')
    await operator.setMode('price', 'reversed', { ...why, for: '10m' })
    await Promise.all([a.cache.refresh(), b.cache.refresh()])
    expect(states()).toEqual(['reversed', 'reversed'])
    expect(b.cache.events('state')).toEqual([{ method: 'price', from: 'closed', to: 'reversed' }])
    expect((await host()).call.status().state).toBe('reversed')

    await operator.setMode('price', 'open', { ...why, for: '200ms' })
    await Promise.all([a.cache.refresh(), b.cache.refresh()])
    await expect.poll(states).toEqual(['forced', 'closed'])
  })

  it('is followed with no call to refresh', async () => {
    const call = await (await startCache(place, { checkEvery: 20 })).wrap(price, () => '')
    for (const [mode, state] of [
      ['forced', 'forced'],
      ['auto', 'closed'],
    ] as const) {
      await new FallbackOperator(place).setMode('price', mode, why)
      await expect.poll(() => call.status().state).toBe(state)
    }
  })

  it('invalidates what was fetched or stored in a period, and nothing else', async () => {
    const { ask, cache, read } = await host()
    await ask('before')('good')
    const reachingIn = ask('reaching in')
    await serverMovesOn(cache)
    const since = new Date()
    await serverMovesOn(cache)
    await reachingIn('wrong')
    await ask('during')('wrong')
    await ask('replaced')('wrong')
    const reachingOut = ask('reaching out')
    await new FallbackOperator(place).invalidate('price', { ...why, since })
    await serverMovesOn(cache)
    await reachingOut('wrong')
    await ask('replaced')('good')

    const keys = ['before', 'reaching in', 'during', 'reaching out', 'replaced']
    for (const reader of [read, (await host()).read]) {
      expect(await Promise.all(keys.map(reader))).toEqual(['good', 'miss', 'miss', 'miss', 'good'])
    }
    expect(cache.events('miss').map(({ reason }) => reason)).toEqual(Array(3).fill('invalidated'))
  })
})
