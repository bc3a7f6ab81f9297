import { expect, test } from 'vitest'
import { LocalCluster } from '../../src/dev/local-cluster.js'
import { connectTo, privateCluster, serverVersions } from '../support/cassandra.js'

test.each(serverVersions)(
  'on %s, nodes in two datacenters form one cluster, and a killed one comes back',
  async (version) => {
    const cluster = await privateCluster({ version, nodes: { east: 1, west: 1 }, fast: false, heap: '512M' })
    const east = await connectTo(cluster.node(0).host, { localDataCenter: 'east' })
    const peers = await east.execute('SELECT data_center FROM system.peers_v2')
    expect(peers.rows.map((row) => row.data_center)).toEqual(['west'])
    await east.execute("CREATE KEYSPACE kept WITH replication = {'class': 'NetworkTopologyStrategy', 'west': 1}")

    await cluster.node(1).kill()
    expect(LocalCluster.foundIn(cluster.spec.directory)?.nodes.map(({ pid }) => pid !== undefined)).toEqual([
      true,
      false,
    ])

    await cluster.restart(1)
    const west = await connectTo(cluster.node(1).host, { localDataCenter: 'west' })
    const found = await west.execute("SELECT * FROM system_schema.keyspaces WHERE keyspace_name = 'kept'")
    expect(found.rows).toHaveLength(1)
    await cluster.destroy()
  },
)

test('a node that wants passwords takes the default one as soon as it has started', async () => {
  const cluster = await privateCluster({ settings: { authenticator: 'PasswordAuthenticator' } })
  const { host } = cluster.node(0)
  await connectTo(host, { credentials: { username: 'cassandra', password: 'cassandra' } })
  await expect(connectTo(host)).rejects.toThrow(/authentication/i)
  await cluster.destroy()
})

test('a setting that the server refuses is quoted from its log', async () => {
  await expect(privateCluster({ settings: { no_such_setting: 1 } })).rejects.toThrow(/no_such_setting/)
})
