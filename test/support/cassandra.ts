import { randomBytes } from 'node:crypto'
import { Client, type ClientOptions } from 'cassandra-driver'
import { afterAll, inject } from 'vitest'
import { claimFreeNetwork } from '../../src/dev/free-network.js'
import { LocalCluster } from '../../src/dev/local-cluster.js'
import type { ServerVersion } from '../../src/dev/releases.js'
import type { ClusterOptions } from '../../src/dev/spec.js'
import { madeOnce, tempFolder } from './shared.js'

/** For `describe.each`. It lacks 4.1 on a machine that cannot run it. */
export const serverVersions = inject('run').versions

const cleanUps: (() => Promise<unknown>)[] = []

afterAll(async () => {
  for (const cleanUp of cleanUps.splice(0).reverse()) await cleanUp()
})

/** The address of the single node that all tests share. Leave it running, and keep to keyspaces of your own. */
export function sharedHost(version: ServerVersion = '5.0'): Promise<string> {
  return madeOnce(version)
}

/** A driver client that is shut down after the file's last test. */
export async function connectTo(host: string, options: Partial<ClientOptions> = {}): Promise<Client> {
  const client = new Client({
    contactPoints: [host],
    localDataCenter: 'datacenter1',
    protocolOptions: { maxVersion: 4 },
    socketOptions: { connectTimeout: 60_000, readTimeout: 60_000 },
    isMetadataSyncEnabled: false,
    ...options,
  })
  cleanUps.push(() => client.shutdown())
  await client.connect()
  return client
}

const sharedClients = new Map<ServerVersion, Promise<Client>>()

/** A keyspace on the shared node, dropped after the file's last test. With `create: false`, only its name is new. */
export async function freshKeyspace(version: ServerVersion = '5.0', { create = true } = {}) {
  const host = await sharedHost(version)
  const connecting = sharedClients.get(version) ?? connectTo(host)
  sharedClients.set(version, connecting)
  const client = await connecting
  const keyspace = `test_${randomBytes(5).toString('hex')}`
  cleanUps.push(() => client.execute(`DROP KEYSPACE IF EXISTS ${keyspace}`))
  const replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
  if (create) await client.execute(`CREATE KEYSPACE ${keyspace} WITH replication = ${replication}`)
  return { host, keyspace, client }
}

/** A cluster on a free loopback range, to break at will. It is destroyed after the file's last test, if not before. */
export async function privateCluster(options: Partial<ClusterOptions> = {}): Promise<LocalCluster> {
  const cluster = new LocalCluster({
    directory: tempFolder(),
    network: await claimFreeNetwork(),
    fast: true,
    ...options,
  })
  cleanUps.push(() => cluster.destroy())
  await cluster.start()
  return cluster
}
