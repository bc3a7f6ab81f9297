// An orchestrated purchase, with money in PostgreSQL. It needs `cqlform dev` and a PostgreSQL in which it may create
// the schemas vip_billing, vip_loyalty and vip_accounts.
//   node examples/vip-purchase/main.js --postgres postgres://postgres@127.0.0.1/postgres
import { randomUUID } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { Client } from 'cassandra-driver'
import { apply } from 'cqlform'
import { connectSagas, postgresMarkers } from 'cqlform/saga'
import pg from 'pg'
import { vipPurchase } from './schema.js'
import { services } from './services.js'

const text = (value) => ({ type: 'string', default: value })
const { host, keyspace, postgres } = parseArgs({
  options: {
    host: text('127.0.0.1'),
    keyspace: text('vip_example'),
    postgres: text('postgres://postgres@127.0.0.1/postgres'),
  },
}).values

// A pipeline would run `cqlform apply` before the release.
const paths = [fileURLToPath(new URL('schema.js', import.meta.url))]
await apply({ hosts: [host], keyspace, paths, replication: { class: 'SimpleStrategy', replication_factor: 1 } })

const pools = {}
const handlers = {}
for (const [name, { tables, steps }] of Object.entries(services)) {
  const pool = new pg.Pool({ connectionString: postgres, options: `-c search_path=vip_${name}` })
  await pool.query(`DROP SCHEMA IF EXISTS vip_${name} CASCADE; CREATE SCHEMA vip_${name}; ${tables}`)
  await pool.query(postgresMarkers(pool).createTable)
  pools[name] = pool
  Object.assign(handlers, steps(pool))
}
const openWallets = () => pools.billing.query("INSERT INTO wallets VALUES ('ada', 1000), ('bob', 100), ('eve', 1000)")
await openWallets()
await pools.accounts.query("INSERT INTO accounts VALUES ('ada', false), ('bob', false), ('eve', true)")
const showWallets = async () => {
  const { rows } = await pools.billing.query('SELECT * FROM wallets ORDER BY customer')
  console.log(
    `Wallets: ${rows.map(({ customer, free, spent }) => `${customer} ${free} free ${spent} spent`).join(', ')}`,
  )
}

const client = new Client({ contactPoints: [host], localDataCenter: 'datacenter1' })
const sagas = await connectSagas({ client, keyspace })
const buy = await sagas.orchestrate(vipPurchase, handlers)

const from = new Date()
const batch = randomUUID().slice(0, 8)
// Ada presses the button twice, and pays once.
for (const customer of ['ada', 'ada', 'bob', 'eve']) {
  const { key, status, reason = '' } = await buy(`${customer}-${batch}`, { customer, cents: 499 })
  console.log(`${key}: ${status}. ${reason}`.trim())
}
await showWallets()

console.log('\nBilling loses its database, and is restored from a copy made before the purchases.')
await pools.billing.query('TRUNCATE wallets, saga_markers')
await openWallets()
const { inspect } = postgresMarkers(pools.billing)
const audit = async () => {
  const { lost } = await sagas.audit(vipPurchase, { from, inspect: { reserve: inspect, charge: inspect } })
  console.log(`The audit finds ${lost.length} lost steps.`)
}
await audit()
const { calls } = await sagas.replay(vipPurchase, { steps: ['reserve', 'charge'], from })
console.log(`The replay repeats ${calls} calls.`)
await audit()
await showWallets()
console.log(`\nTry: cqlform saga show vip_purchase eve-${batch} --keyspace ${keyspace} --hosts ${host}`)

await sagas.close()
await Promise.all([client.shutdown(), ...Object.values(pools).map((pool) => pool.end())])
