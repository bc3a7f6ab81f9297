// The sagas' proof: `npm run chaos -- --size 10000 --seed 1`. The seed fixes the orders and the sequence of blows,
// though not the moment at which each lands. It needs Java, Maven, nats-server and PostgreSQL.
import { mkdtempSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { parseArgs } from 'node:util'
import { claimFreeNetwork } from '../../../dist/dev/free-network.js'
import { LocalCluster } from '../../../dist/dev/local-cluster.js'
import { startNats, startPostgres } from '../support/servers.js'
import { trial } from './trial.js'

const { values } = parseArgs({
  options: {
    size: { type: 'string', default: '10000' },
    seed: { type: 'string', default: '1' },
    mode: { type: 'string', multiple: true, default: ['orchestrated', 'choreographed'] },
  },
})
const [size, seed] = [Number(values.size), Number(values.seed)]

const directory = mkdtempSync(join(tmpdir(), 'cqlform-chaos-'))
// The optimising compiler would take more of a small machine than it gives back to nodes that keep restarting.
const jvmFlags = ['-XX:TieredStopAtLevel=1']
const cluster = new LocalCluster({ directory, network: await claimFreeNetwork(), nodes: 3, fast: false, jvmFlags })
const [nats, postgres] = await Promise.all([startNats(), startPostgres()])
const cleanUp = () => cluster.destroy().then(() => Promise.all([nats.destroy(), postgres.destroy()]))
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => cleanUp().finally(() => process.exit(1)))
try {
  await cluster.start()
  for (const mode of values.mode) {
    const result = await trial({ mode, size, seed, cluster, nats, postgres, log: console.error })
    console.log(JSON.stringify({ mode, size, seed, ...result }))
  }
} catch (error) {
  console.error(error)
  process.exitCode = 1
}
await cleanUp()
// After a failure, the loops that buy and kill may still be running.
process.exit()
