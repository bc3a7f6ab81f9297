import { symlinkSync } from 'node:fs'
import { basename, join } from 'node:path'
import { expect, onTestFinished, test } from 'vitest'
import { claimFreeNetwork } from '../../src/dev/free-network.js'
import { fetchJars } from '../../src/dev/jars.js'
import { claimPort } from '../../src/dev/ports.js'
import { freshKeyspace } from '../support/cassandra.js'
import { runCli } from '../support/cli.js'
import { tempFolder } from '../support/shared.js'

async function machine() {
  const cache = tempFolder()
  const jars = await fetchJars('5.0')
  symlinkSync(jars, join(cache, basename(jars)))
  const cwd = tempFolder({ 'schema.cql': 'CREATE TYPE a (b int);' })
  const run = (line: string, env = {}) => runCli(line.split(' '), { cwd, env: { CQLFORM_CACHE_DIR: cache, ...env } })
  onTestFinished(async () => void (await run('dev stop --wipe')))
  return { run, network: await claimFreeNetwork() }
}

test('dev keeps its data across a stop, and reset empties a keyspace on that server only', async () => {
  const { run, network } = await machine()
  const elsewhere = await freshKeyspace()
  const { keyspace } = elsewhere
  const plan = async (host: string) => (await run(`plan --hosts ${host} --detailed-exitcode`)).code
  await run(`init -k ${keyspace}`)
  await run(`apply --yes --hosts ${elsewhere.host} --allow changes-replication`)
  const reset = () => run('dev reset', { CQLFORM_HOSTS: elsewhere.host })
  expect(await reset()).toMatchObject({ code: 1, stderr: expect.stringContaining('not running') })

  expect((await run(`dev --network ${network}`)).code).toBe(0)
  await run(`apply --yes --hosts ${network}.1`)
  expect((await run('dev --nodes 3')).stderr).toContain('dev stop --wipe')
  await run('dev stop')
  expect(JSON.parse((await run('dev status --json')).stdout).running).toBe(false)
  expect((await run('dev')).stdout).toContain(`${network}.1:9042`)
  expect(await plan(`${network}.1`)).toBe(0)

  expect((await reset()).stdout).toContain(`Emptied ${keyspace}`)
  expect((await run(`plan --hosts ${network}.1`)).stdout).toContain('Plan: 2 to create')
  expect(await plan(elsewhere.host)).toBe(0)
})

test('dev says what is in its way', async () => {
  const { run, network } = await machine()
  const noMaven = await run(`dev --network ${network}`, { PATH: '', CQLFORM_CACHE_DIR: tempFolder() })
  expect(noMaven.stderr).toMatch(/Install (Maven|JDK)/)
  const taken = await claimPort(`${network}.1`, 9042)
  onTestFinished(() => void (typeof taken !== 'string' && taken.close()))
  expect((await run(`dev --network ${network}`)).stderr).toContain(`cannot listen on ${network}.1:9042 (EADDRINUSE)`)
})
