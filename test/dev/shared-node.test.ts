import { expect, test } from 'vitest'
import { freshKeyspace, serverVersions } from '../support/cassandra.js'

test.each(serverVersions)('the shared node is Cassandra %s', async (version) => {
  const { client } = await freshKeyspace(version)
  const local = await client.execute('SELECT release_version FROM system.local')
  expect(local.first().release_version.slice(0, 3)).toBe(version)
})
