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
  expect(await runExample('vip-purchase', '--postgres', postgres.url())).toMatchInlineSnapshot()
})

it.skipIf(lacks('nats-server'))('the sign-up fans out, and undoes a sign-up whose login is taken', async () => {
  const nats = await startNats()
  onTestFinished(nats.destroy)
  expect(await runExample('sign-up', '--nats', nats.address)).toMatchInlineSnapshot()
})
