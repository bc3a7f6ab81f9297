import { randomBytes } from 'node:crypto'
import { setTimeout } from 'node:timers/promises'
import { Client, policies } from 'cassandra-driver'
import { withCluster } from '../support/cassandra.js'

const BOOKKEEPING = /^(cqlform_state|schema_migrations|flyway_schema_history)/

/** Runs `work(server)` on a cluster of its own, or else on the nodes that CQLFORM_BENCH_HOST lists. */
export async function withServer(options, work, hosts = process.env.CQLFORM_BENCH_HOST?.split(',')) {
  if (!hosts) return withCluster(options, (cluster) => withServer(options, work, cluster.hosts))
  const server = new Server(hosts.slice(0, options.nodes))
  try {
    return await work(server)
  } finally {
    await Promise.all(server.clients.map((client) => client.shutdown()))
  }
}

/** The bare driver, with a connection to each node. It is the floor, and it sets up and checks every run. */
class Server {
  constructor(hosts) {
    this.host = hosts[0]
    this.clients = hosts.map(
      (host) =>
        new Client({
          contactPoints: [host],
          isMetadataSyncEnabled: false,
          protocolOptions: { maxVersion: 4, maxSchemaAgreementWaitSeconds: 0 },
          socketOptions: { readTimeout: 0 },
          policies: {
            loadBalancing: new policies.loadBalancing.AllowListPolicy(new policies.loadBalancing.RoundRobinPolicy(), [
              `${host}:9042`,
            ]),
          },
        }),
    )
  }

  askAll(cql, params) {
    return Promise.all(this.clients.map(async (client) => (await client.execute(cql, params, { fetchSize: 1e6 })).rows))
  }

  /** One statement after another to one node, and one wait for agreement at the end. */
  async send(statements) {
    for (const cql of statements) await this.clients[0].execute(cql)
    for (const deadline = Date.now() + 180_000; Date.now() < deadline; await setTimeout(4)) {
      const answers = await this.askAll("SELECT schema_version FROM system.local WHERE key = 'local'")
      if (new Set(answers.map(([row]) => String(row.schema_version))).size === 1) return
    }
    throw new Error('The nodes do not agree on the schema.')
  }

  /** So that no run pays for the compactions that the one before it caused. */
  async rest() {
    await this.send([])
    do await setTimeout(100)
    while ((await this.askAll('SELECT task_id FROM system_views.sstable_tasks')).flat().length > 0)
  }

  async withKeyspace(work) {
    const keyspace = `bench_${randomBytes(5).toString('hex')}`
    const replication = `{'class': 'SimpleStrategy', 'replication_factor': ${this.clients.length}}`
    await this.send([`CREATE KEYSPACE ${keyspace} WITH replication = ${replication}`])
    try {
      return await work(keyspace)
    } finally {
      await this.send([`DROP KEYSPACE ${keyspace}`])
    }
  }

  /** For each node, what its `system_schema` says of the keyspace, as lines. Tools' own tables are left out. */
  async describe(keyspace) {
    await this.send([])
    const read = (table) => this.askAll(`SELECT * FROM system_schema.${table} WHERE keyspace_name = ?`, [keyspace])
    const [types, tables, columns] = await Promise.all(['types', 'tables', 'columns'].map(read))
    const isUsers = (row) => !BOOKKEEPING.test(row.table_name)
    return this.clients.map((_, node) => [
      ...types[node].flatMap((row) =>
        row.field_names.map((name, at) => `field ${row.type_name}.${name} ${row.field_types[at]}`),
      ),
      ...tables[node].filter(isUsers).map((row) => `option ${row.table_name} ${row.compaction.class}`),
      ...columns[node]
        .filter(isUsers)
        .map(
          (row) =>
            `column ${row.table_name}.${row.column_name} ${row.type} ${row.kind} ${row.position} ${row.clustering_order}`,
        ),
    ])
  }
}
