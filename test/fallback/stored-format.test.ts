import { readFile } from 'node:fs/promises'
import { expect, it } from 'vitest'
import { FallbackOperator } from '../../src/fallback/index.js'
import { connectTo, freshKeyspace } from '../support/cassandra.js'
import { getOffer, getVisits } from './samples/schema.js'
import { scripted, startCache } from './support.js'

it('opens all that format 1 stored, with no migration', async () => {
  const { host, keyspace } = await freshKeyspace()
  const client = await connectTo(host, { keyspace })
  const sample = await readFile(new URL('samples/format-1.cql', import.meta.url), 'utf8')
  for (const statement of sample
    .replaceAll('NOW_MICROS', `${Date.now()}000`)
    .split(/;\r?\n/)
    .slice(0, -1))
    await client.execute(statement)

  const cache = await startCache({ client, keyspace })
  const [offer, visits] = [await cache.wrap(getOffer, scripted()), await cache.wrap(getVisits, scripted())]
  expect(await offer({ since: new Date(5), id: 1n, roles: new Set(['a', 'b']) }, 7)).toEqual({ title: 'Tea', tags: [] })
  expect((await visits('ann', '2026-01-01', '2026-02-01')).map(({ page }) => page)).toEqual(['z', 'a'])
  expect(offer.status().state).toBe('reversed')
  expect(await offer.warmUp({ keys: [], rate: 1, checkpoint: 'nightly' })).toMatchObject({ position: 12 })
  expect(await new FallbackOperator({ client, keyspace }).describe('get_offer')).toMatchObject({
    order: { mode: 'reversed', reason: 'overloaded', author: 'ops@example', setAt: new Date('2026-03-01T10:00Z') },
    invalidations: [{ since: new Date('2026-03-01T08:00Z'), until: new Date('2026-03-01T09:00Z') }],
  })
})
