import { postgresMarkers, Refusal } from 'cqlform/saga'

/** Three services, each with its own tables and its own markers. `steps` takes a `pg` Pool. */
export const services = {
  billing: {
    tables: 'CREATE TABLE wallets (customer text PRIMARY KEY, free int, held int DEFAULT 0, spent int DEFAULT 0)',
    steps: (pool) => {
      const markers = postgresMarkers(pool)
      const move = async (transaction, { customer }, cents, from, to) => {
        const sql = `UPDATE wallets SET ${from} = ${from} - $2, ${to} = ${to} + $2 WHERE customer = $1 AND ${from} >= $2`
        const { rowCount } = await transaction.query(sql, [customer, cents])
        if (rowCount === 0) throw new Refusal(`${customer} does not have ${cents} cents ${from}.`)
      }
      return {
        reserve: {
          run: (call) =>
            markers.run(call, async (transaction) => {
              await move(transaction, call.input, call.input.cents, 'free', 'held')
              return { held: call.input.cents }
            }),
          compensate: (call) =>
            markers.compensate(call, (transaction, { held }) => move(transaction, call.input, held, 'held', 'free')),
        },
        charge: {
          run: (call) =>
            markers.run(call, (transaction) =>
              move(transaction, call.input, call.results.reserve.held, 'held', 'spent'),
            ),
          compensate: (call) =>
            markers.compensate(call, (transaction) => move(transaction, call.input, call.input.cents, 'spent', 'held')),
        },
      }
    },
  },

  loyalty: {
    tables: 'CREATE TABLE bonuses (customer text PRIMARY KEY, points int)',
    steps: (pool) => {
      const markers = postgresMarkers(pool)
      const add = (call, points) => (transaction) =>
        transaction.query(
          'INSERT INTO bonuses VALUES ($1, $2) ON CONFLICT (customer) DO UPDATE SET points = bonuses.points + $2',
          [call.input.customer, points],
        )
      return {
        bonus: {
          run: (call) => markers.run(call, add(call, 100)),
          compensate: (call) => markers.compensate(call, add(call, -100)),
        },
      }
    },
  },

  accounts: {
    tables: 'CREATE TABLE accounts (customer text PRIMARY KEY, blocked boolean, pro_months int DEFAULT 0)',
    steps: (pool) => {
      const markers = postgresMarkers(pool)
      const extend = (call, months) => async (transaction) => {
        const { customer } = call.input
        const sql = 'UPDATE accounts SET pro_months = pro_months + $2 WHERE customer = $1 AND ($2 < 0 OR NOT blocked)'
        const { rowCount } = await transaction.query(sql, [customer, months])
        if (rowCount === 0) throw new Refusal(`${customer} is blocked.`)
      }
      return {
        pro: {
          run: (call) => markers.run(call, extend(call, 1)),
          compensate: (call) => markers.compensate(call, extend(call, -1)),
        },
      }
    },
  },
}
