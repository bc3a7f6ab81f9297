import { randomBytes } from 'node:crypto'
import { mkdtemp } from 'node:fs/promises'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { Client } from 'cassandra-driver'
import { claimFreeNetwork } from '../../dist/dev/free-network.js'
import { LocalCluster } from '../../dist/dev/local-cluster.js'

/** Runs `work` with a local cluster that flushes as servers do by default, then destroys it. */
export async function withCluster(options, work) {
  const directory = await mkdtemp(join(tmpdir(), 'cqlform-bench-'))
  const network = process.env.CQLFORM_BENCH_NETWORK ?? (await claimFreeNetwork())
  const cluster = new LocalCluster({ directory, network, fast: false, ...options })
  try {
    await cluster.start()
    return await work(cluster)
  } finally {
    await cluster.destroy()
  }
}

/** Runs `work({ host, keyspace, client })` in a new keyspace: on `host`, or else on a node of its own. */
export async function withKeyspace(work, host = process.env.CQLFORM_BENCH_HOST?.split(',')[0]) {
  if (!host) return withCluster({}, ({ hosts }) => withKeyspace(work, hosts[0]))
  const client = new Client({
    contactPoints: [host],
    localDataCenter: 'datacenter1',
    protocolOptions: { maxVersion: 4 },
  })
  const keyspace = `bench_${randomBytes(5).toString('hex')}`
  const replication = "{'class': 'SimpleStrategy', 'replication_factor': 1}"
  await client.execute(`CREATE KEYSPACE ${keyspace} WITH replication = ${replication}`)
  try {
    return await work({ host, keyspace, client })
  } finally {
    // A benchmark may have killed the server.
    await client.execute(`DROP KEYSPACE ${keyspace}`).catch(() => {})
    await client.shutdown()
  }
}
