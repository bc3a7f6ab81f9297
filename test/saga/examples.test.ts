import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, it, onTestFinished } from 'vitest'
import { freshKeyspace } from '../support/cassandra.js'
import { built } from '../support/cli.js'
import { lacks, startNats, startPostgres } from './support/servers.js'

async function runExample(name, ...flags) {
  const [{ host, keyspace }] = await Promise.all([freshKeyspace('5.0', { create: false }), built()])
  const args = [`examples/${name}/main.js`, '--host', host, '--keyspace', keyspace, ...flags]
  const { stdout, stderr } = await promisify(execFile)(process.execPath, args)
  expect(stderr).toBe('')
  return stdout.replace(/-\w{8}:/g, ':').replace(/\nTry: .*\n/, '')
}

it.skipIf(lacks('postgresql'))('the VIP purchase takes money once, and gets it back after a loss', async () => {
  const postgres = await startPostgres()
  onTestFinished(postgres.destroy)
  expect(await runExample('vip-purchase', '--postgres', postgres.url())).toMatchInlineSnapshot(`
    "ada: completed.
    ada: completed.
    bob: compensated. bob does not have 499 cents free.
    eve: compensated. eve is blocked.
    Wallets: ada 501 free 499 spent, bob 100 free 0 spent, eve 1000 free 0 spent

    Billing loses its database, and is restored from a copy made before the purchases.
    The audit finds 4 lost steps.
    The replay repeats 4 calls.
    The audit finds 0 lost steps.
    Wallets: ada 501 free 499 spent, bob 100 free 0 spent, eve 1000 free 0 spent
    "
  `)
})

it.skipIf(lacks('nats-server'))('the sign-up fans out, and undoes a sign-up whose login is taken', async () => {
  const nats = await startNats()
  onTestFinished(nats.destroy)
  expect(await runExample('sign-up', '--nats', nats.address)).toMatchInlineSnapshot(`
    "ada@example.com: completed. @ada
    bob@example.invalid: completed. @bob
    another.ada@example.com: compensated. @ada is taken.
    2 phones, 2 passwords, coupons WELCOME@ada and WELCOME@bob
    "
  `)
})
