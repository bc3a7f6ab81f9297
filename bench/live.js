// The commands that read a server, and their library functions, at one size and at ten times that.
// `node bench/live.js 10000` sets the larger size, which takes the server a long time to create.
import assert from 'node:assert/strict'
import { randomUUID } from 'node:crypto'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { withSession } from '../dist/cluster/connect.js'
import { StateTable } from '../dist/cluster/state-table.js'
import { apply, history, plan, pull, status } from '../dist/index.js'
import { identify } from '../dist/migrate/records/actor.js'
import { Journal } from '../dist/migrate/records/journal.js'
import { statementsOf } from './migrations/contest.js'
import { generatedSchema } from './migrations/schemas.js'
import { withServer } from './migrations/server.js'
import { inFlight, measure } from './support/measure.js'
import { BIN, newFolder, run } from './support/process.js'
import { formatTime, verdict } from './support/report.js'

const OBJECTS = Number(process.argv[2] ?? 1000)
const RUNS = 5000
const MOST_MEGABYTES = 500

const cwd = newFolder()
const env = { CQLFORM_CACHE_DIR: newFolder(), TMPDIR: newFolder() }
writeFileSync(join(cwd, 'peak.cjs'), "process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS))")
let megabytes = 0

async function command({ hosts, keyspace }, args, more) {
  const all = ['-r', './peak.cjs', BIN, ...args, '--hosts', hosts[0], '--keyspace', keyspace]
  const { stdout, stderr } = await run({ args: all, cwd, env: { ...env, ...more } })
  megabytes = Math.max(megabytes, Number(/peak (\d+)/.exec(stderr)[1]) / 1024)
  return stdout
}

/** A changed text misses the cache of compiled TypeScript. */
function edited({ keyspace, typescript }) {
  const file = join(cwd, `${keyspace}-edited.ts`)
  writeFileSync(file, `${typescript}// ${randomUUID()}\n`)
  return file
}

// Each job gives whether its answer was right. With --detailed-exitcode, a plan that is not empty rejects.
const plansEmpty = (site, file, more) => command(site, ['plan', file, '--detailed-exitcode'], more).then(Boolean)
const isEmpty = ({ steps, errors }) => steps.length + errors.length === 0
const count = (text, word) => text.split(word).length - 1

const BY_SIZE = {
  'cqlform plan': (site) => plansEmpty(site, site.file),
  '  in a new container': (site) => plansEmpty(site, site.file, { CQLFORM_CACHE_DIR: newFolder() }),
  '  TypeScript, cached': (site) => plansEmpty(site, site.module),
  '  TypeScript, cold': (site) => plansEmpty(site, edited(site)),
  'cqlform status': (site) => command(site, ['status', site.file, '--json']).then(JSON.parse).then(isEmpty),
  'cqlform pull': async (site) => count(await command(site, ['pull']), 'CREATE T') === site.size,
  '  as TypeScript': async (site) => (await command(site, ['pull', '--as', 'ts'])).includes(site.typescript.trim()),
  'plan()': (site) => plan({ ...site, paths: [site.file] }).then(isEmpty),
  '  of TypeScript, cached': (site) => plan({ ...site, paths: [site.module] }).then(isEmpty),
  '  of TypeScript, cold': (site) => plan({ ...site, paths: [edited(site)] }).then(isEmpty),
  'status()': (site) => status({ ...site, paths: [site.file] }).then(isEmpty),
  'pull()': async (site) => count((await pull(site)).files[0].text, 'CREATE T') === site.size,
}

const BY_RUNS = {
  'cqlform history': async (site) => JSON.parse(await command(site, ['history', '--json'])).entries.length === 20,
  'cqlform plan': BY_SIZE['cqlform plan'],
  'history()': async (site) => (await history(site)).entries.length === 20,
}

async function compare(title, jobs, [few, many], mostGrowth) {
  console.log(`\n${title}`)
  let growth = 0
  for (const [name, job] of Object.entries(jobs)) {
    const check = (isRight) => assert(isRight, `${name} gave a wrong answer`)
    const times = await measure(
      { few: () => job(few), many: () => job(many) },
      { check, count: 1, rounds: 5, warmUps: 1 },
    )
    const ratio = times.many / times.few
    growth = Math.max(growth, ratio)
    const figures = [formatTime(times.few), formatTime(times.many), `${ratio.toFixed(1)}x`]
    console.log(`  ${name.padEnd(26)}${figures.map((figure) => figure.padStart(10)).join('')}`)
  }
  verdict(`at most ${growth.toFixed(1)} times as long, for a target of ${mostGrowth}`, growth <= mostGrowth)
}

function withSchema(server, size, work) {
  return server.withKeyspace(async (keyspace) => {
    const file = generatedSchema({ types: size / 2, tables: size / 2 })
    const site = {
      hosts: [server.host],
      keyspace,
      keyspaces: [keyspace],
      size,
      file,
      module: join(cwd, `${keyspace}.ts`),
    }
    await server.send((await statementsOf(keyspace, file)).slice(0, -5))
    const { steps } = await apply({ ...site, paths: [file] })
    const [{ text: typescript }] = (await pull({ ...site, as: 'ts' })).files
    writeFileSync(site.module, typescript)
    return work({ ...site, steps, typescript })
  })
}

/** Repeats the entry of the site's one real run, through the journal that `apply` writes with. */
function addRuns(site, runs) {
  return withSession(site, async (session) => {
    const [tables, actor] = await Promise.all([StateTable.find(session, site.keyspaces), identify({})])
    await inFlight(32, runs, async () => {
      const journal = new Journal(tables, { ...actor, action: 'apply' }, site.steps)
      await journal.begin()
      for (const step of site.steps) await journal.record(step, { status: 'applied', milliseconds: step.milliseconds })
      await journal.finish()
    })
  })
}

// Only the setting up changes the schema, and it need not wait for the disk.
await withServer({ nodes: 1, heap: '4G', jvmFlags: ['-Dcassandra.test.flush_local_schema_changes=false'] }, (server) =>
  withSchema(server, OBJECTS / 10, async (few) => {
    await withSchema(server, OBJECTS / 10, async (many) => {
      await Promise.all([addRuns(few, 20), addRuns(many, RUNS)])
      await compare(`After 20 runs, and after ${RUNS}`, BY_RUNS, [few, many], 2)
    })
    await withSchema(server, OBJECTS, (many) =>
      compare(`${few.size} and ${many.size} objects`, BY_SIZE, [few, many], 12),
    )
    verdict(
      `a command needs at most ${Math.round(megabytes)} MB, for a target of ${MOST_MEGABYTES}`,
      megabytes < MOST_MEGABYTES,
    )
  }),
)
