// A four-step saga beside DBOS's four-step workflow. Neither server syncs each write to disk: Cassandra syncs its log
// every 10 s, and PostgreSQL runs with synchronous_commit off.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { DBOS } from '@dbos-inc/dbos-sdk'
import { connectSagas } from '../dist/saga/index.js'
import { startPostgres } from '../test/saga/support/servers.js'
import { withKeyspace } from './support/cassandra.js'
import { applySaga, handlersOf, fourSteps, order, STEPS } from './support/four-steps.js'
import { inFlight, measure } from './support/measure.js'
import { report } from './support/report.js'

let calls = 0
const step = async () => void calls++

const workflow = DBOS.registerWorkflow(
  async () => {
    for (const name of STEPS) await DBOS.runStep(step, { name })
    return 'completed'
  },
  { name: 'purchase' },
)

const postgres = await startPostgres({ synchronous_commit: 'off' })
try {
  DBOS.setConfig({ name: 'bench', systemDatabaseUrl: postgres.url(), runAdminServer: false, logLevel: 'error' })
  await DBOS.launch()
  await withKeyspace(async ({ host, keyspace, client }) => {
    await applySaga(host, keyspace)
    const sagas = await connectSagas({ client, keyspace })
    const buy = await sagas.orchestrate(fourSteps, handlersOf(step))
    const contenders = (width) => ({
      cqlform: (count) => inFlight(width, count, async () => (await buy(randomUUID(), order)).status),
      DBOS: (count) => inFlight(width, count, () => DBOS.withNextWorkflowID(randomUUID(), () => workflow(order))),
    })
    const check = (status, count) => {
      assert.deepEqual([status, calls], ['completed', count * STEPS.length])
      calls = 0
    }
    // Cassandra's JVM needs tens of thousands of requests to reach its speed.
    check(await contenders(64).cqlform(60_000), 60_000)
    const wide = await measure(contenders(64), { check, roundMs: 1500, warmUps: 8, rounds: 7 })
    report('A four-step saga, 64 in flight', wide, { target: 4 })
    const narrow = await measure(contenders(1), { check, roundMs: 1000, rounds: 7 })
    report('A four-step saga, one at a time', narrow, { target: 1.5 })
    await sagas.close()
  })
} finally {
  await DBOS.shutdown()
  await postgres.destroy()
}
