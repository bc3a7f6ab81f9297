// A choreographed sign-up. Each service has a connection of its own here, and would be a process of its own in
// production, with a database in place of its Map. It needs `cqlform dev` and `nats-server -js`.
//   node examples/sign-up/main.js
import { randomUUID } from 'node:crypto'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { Client } from 'cassandra-driver'
import { apply } from 'cqlform'
import { connectSagas, extendSaga, natsChannel, Refusal } from 'cqlform/saga'
import { signUp } from './schema.js'

const text = (value) => ({ type: 'string', default: value })
const { host, keyspace, nats } = parseArgs({
  options: { host: text('127.0.0.1'), keyspace: text('sign_up_example'), nats: text('127.0.0.1:4222') },
}).values

// A pipeline would run `cqlform apply` before the release.
const paths = [fileURLToPath(new URL('schema.js', import.meta.url))]
await apply({ hosts: [host], keyspace, paths, replication: { class: 'SimpleStrategy', replication_factor: 1 } })

const client = new Client({ contactPoints: [host], localDataCenter: 'datacenter1' })
const channel = await natsChannel({ servers: nats })
const connections = await Promise.all(Array.from({ length: 6 }, () => connectSagas({ client, keyspace, channel })))
const [phones, accounts, secrets, mailer, growth, gateway] = connections

/** A step that keeps one record for each key, which makes it safe to repeat and simple to undo. */
function keeping(records, recordOf) {
  return {
    run: (call) => records.get(call.key) ?? records.set(call.key, recordOf(call)).get(call.key),
    compensate: ({ key }) => records.delete(key),
  }
}

const [confirmed, logins, passwords, coupons] = [new Map(), new Map(), new Map(), new Map()]
await phones.serve(signUp, { sms: keeping(confirmed, ({ input }) => input.phone) })
await secrets.serve(signUp, { password: keeping(passwords, () => randomUUID()) })
await accounts.serve(signUp, {
  login: keeping(logins, ({ input }) => {
    const accountId = `@${input.login}`
    if ([...logins.values()].some((other) => other.accountId === accountId)) throw new Refusal(`${accountId} is taken.`)
    return { accountId }
  }),
})
await mailer.serve(signUp, {
  email: {
    run: ({ input }) => {
      if (input.email.endsWith('.invalid')) throw new Error('The mail server does not answer.')
    },
  },
})

// A team that the saga's owner has never heard of adds a step, with no change to the schema.
const withCoupon = extendSaga(signUp, { coupon: { after: ['login'] } })
await growth.join(withCoupon, { coupon: keeping(coupons, ({ results }) => `WELCOME${results.login.accountId}`) })

await gateway.supervise(signUp)
const register = await gateway.choreograph(signUp)
for (const applicant of [
  { phone: '555-0101', login: 'ada', email: 'ada@example.com' },
  { phone: '555-0102', login: 'bob', email: 'bob@example.invalid' },
  { phone: '555-0103', login: 'ada', email: 'another.ada@example.com' },
]) {
  const outcome = await register(randomUUID(), applicant)
  console.log(`${applicant.email}: ${outcome.status}. ${outcome.results?.login.accountId ?? outcome.reason}`)
}
console.log(`${confirmed.size} phones, ${passwords.size} passwords, coupons ${[...coupons.values()].join(' and ')}`)
console.log(`\nTry: cqlform saga list --keyspace ${keyspace} --hosts ${host}`)

await growth.leave(signUp, 'coupon')
await Promise.all(connections.map((sagas) => sagas.close()))
await Promise.all([channel.close(), client.shutdown()])
