import { postgresMarkers } from 'cqlform/saga'
import pg from 'pg'
import { purchase, SERVICE_OF, services } from './shop.js'

const PURCHASES_EACH = 10
const OPENING_CENTS = 4000

/** The three services' databases, and the sums that must hold across them. */
export async function openBooks(postgres, prefix, size, random) {
  const urls = {}
  const pools = {}
  for (const [name, { tables }] of Object.entries(services)) {
    await postgres.run('psql', postgres.url(), '-c', `CREATE DATABASE ${prefix}_${name}`)
    urls[name] = postgres.url(`${prefix}_${name}`)
    // An interrupted run stops the server under its idle connections.
    pools[name] = new pg.Pool({ connectionString: urls[name] }).on('error', () => {})
    await pools[name].query(`${tables}; ${postgresMarkers(pools[name]).createTable}`)
  }
  // Some customers run out of money, and one in twenty is blocked.
  const customers = Math.ceil(size / PURCHASES_EACH)
  await pools.billing.query("INSERT INTO wallets SELECT 'c' || n, $2 FROM generate_series(1, $1) n", [
    customers,
    OPENING_CENTS,
  ])
  await pools.accounts.query("INSERT INTO accounts SELECT 'c' || n, n % 20 = 1 FROM generate_series(1, $1) n", [
    customers,
  ])
  const orders = new Map(
    Array.from({ length: size }, (_, index) => [
      `order-${index}`,
      { customer: `c${1 + Math.floor(random() * customers)}`, cents: 100 + Math.floor(random() * 500) },
    ]),
  )

  /** The customers for whom the databases differ from what their completed purchases add up to. */
  async function wrongCustomers(outcomes) {
    const bought = new Map()
    for (const [key, { customer, cents }] of orders) {
      const { count = 0, spent = 0 } = bought.get(customer) ?? {}
      if (outcomes.get(key) === 'completed') bought.set(customer, { count: count + 1, spent: spent + cents })
    }
    const byCustomer = async (service, table) =>
      new Map((await pools[service].query(`SELECT * FROM ${table}`)).rows.map((row) => [row.customer, row]))
    const [bonuses, accounts] = [await byCustomer('loyalty', 'bonuses'), await byCustomer('accounts', 'accounts')]
    return [...(await byCustomer('billing', 'wallets')).values()].flatMap(({ customer, free, held, spent }) => {
      const { count = 0, spent: due = 0 } = bought.get(customer) ?? {}
      const found = [free, held, spent, bonuses.get(customer)?.points ?? 0, accounts.get(customer).pro_months]
      const expected = [OPENING_CENTS - due, 0, due, 100 * count, count]
      return String(found) === String(expected) ? [] : [`${customer} has ${found}, not ${expected}`]
    })
  }

  const inspect = Object.entries(SERVICE_OF).map(([step, name]) => [step, postgresMarkers(pools[name]).inspect])
  return {
    urls,
    orders,
    wrongCustomers,
    audit: (sagas, outcomes) =>
      sagas.audit(purchase, {
        from: '1d',
        inspect: Object.fromEntries(inspect),
        invariants: {
          'held the price': ({ status, input, results }) =>
            status !== 'completed' || results.reserve.held === input.cents,
        },
        totals: { 'money adds up': async () => (await wrongCustomers(outcomes)).length === 0 },
      }),
    backUpBilling: () => postgres.run('pg_dump', '--clean', '-f', `${prefix}.sql`, urls.billing),
    restoreBilling: () => postgres.run('psql', '-1', '-v', 'ON_ERROR_STOP=1', '-f', `${prefix}.sql`, urls.billing),
    close: () => Promise.all(Object.values(pools).map((pool) => pool.end())),
  }
}
