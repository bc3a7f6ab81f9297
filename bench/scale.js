// The offline commands on 1,000 and on 10,000 objects of several shapes, as whole processes and as library calls.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { diff, validate } from '../dist/index.js'
import { measure } from './support/measure.js'
import { formatTime, verdict } from './support/report.js'

const [SMALL, LARGE] = [1000, 10_000]
const MOST_GROWTH = 12
const MOST_MEGABYTES = 500

const repeat = (count, write) => Array.from({ length: count }, (_, n) => write(n)).join('\n')
const table = (n, type, more) =>
  `CREATE TABLE r${n} (id uuid, at timestamp, v frozen<${type}>, note text, tags set<text>${more}, PRIMARY KEY (id, at));`

/** `more` is what the second version of each adds. */
const SHAPES = {
  'types, tables and indexes': (size, more) =>
    repeat(
      size / 4,
      (n) =>
        `CREATE TYPE t${n} (a text, b list<int>${more});\n${table(n, `t${n}`, more)}\nCREATE INDEX ON r${n} (note);\nCREATE INDEX ON r${n} (tags);`,
    ),
  'a chain, declared backwards': (size, more) =>
    table(0, 't0', more) +
    repeat(size, (n) => `CREATE TYPE t${n} (a ${n + 1 < size ? `frozen<t${n + 1}>` : 'int'}${more});`),
  'one type in every table': (size, more) => `CREATE TYPE t (a int${more});${repeat(size, (n) => table(n, 't', more))}`,
  'every type in one table': (size, more) =>
    `CREATE TABLE r (id uuid PRIMARY KEY, ${repeat(size, (n) => `c${n} frozen<t${n}>,`)});${repeat(size, (n) => `CREATE TYPE t${n} (a int${more});`)}`,
  'a history of ALTERs': (size, more) =>
    repeat(size / 50, (n) => `CREATE TABLE r${n} (id uuid PRIMARY KEY${more});`) +
    repeat(size, (n) => `ALTER TABLE r${n % (size / 50)} ADD c${n} text;`),
  'an error in every type': (size, more) =>
    repeat(size / 2, (n) => `CREATE TYPE t${n} (a ${more ? `missing${n}` : 'int'});\n${table(n, `t${n}`, '')}`),
}

const cwd = mkdtempSync(join(tmpdir(), 'cqlform-bench-'))
const bin = fileURLToPath(new URL('../bin/cqlform.js', import.meta.url))
writeFileSync(join(cwd, 'peak.cjs'), "process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS))")
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env
let megabytes = 0

function command(...args) {
  const { status, stderr } = spawnSync(process.execPath, ['-r', './peak.cjs', bin, ...args, '-k', 'shop'], {
    cwd,
    env,
    encoding: 'utf8',
    maxBuffer: 2 ** 30,
  })
  megabytes = Math.max(megabytes, Number(/peak (\d+)/.exec(stderr)[1]) / 1024)
  return status === 0
}

const isSound = ({ errors }) => errors.length === 0
const JOBS = {
  'cqlform validate': (_old, next) => command('validate', next),
  'cqlform diff': (old, next) => command('diff', '--from', old, '--to', next),
  'cqlform graph': (_old, next) => command('graph', next),
  'validate()': (_old, next) => validate({ cwd, keyspace: 'shop', paths: [next] }).then(isSound),
  'diff()': (old, next) => diff({ cwd, keyspace: 'shop', from: [old], to: [next] }).then(isSound),
}

for (const [shape, write] of Object.entries(SHAPES)) {
  console.log(`\n${shape}: ${SMALL} and ${LARGE} objects`)
  for (const size of [SMALL, LARGE]) {
    writeFileSync(join(cwd, `old-${size}.cql`), write(size, ''))
    writeFileSync(join(cwd, `next-${size}.cql`), write(size, ', added int'))
  }
  megabytes = 0
  let growth = 0
  for (const [job, run] of Object.entries(JOBS)) {
    const check = (succeeded) => {
      if (succeeded === shape.includes('error')) throw new Error(`${job} gave the wrong verdict on ${shape}`)
    }
    const contenders = Object.fromEntries(
      [SMALL, LARGE].map((size) => [size, () => run(`old-${size}.cql`, `next-${size}.cql`)]),
    )
    const times = await measure(contenders, { check, count: 1, rounds: 3, warmUps: job.endsWith('()') ? 1 : 0 })
    const ratio = times[LARGE] / times[SMALL]
    if (!job.endsWith('()')) growth = Math.max(growth, ratio)
    console.log(
      `  ${job.padEnd(20)}${formatTime(times[SMALL]).padStart(10)}${formatTime(times[LARGE]).padStart(10)}${`${ratio.toFixed(1)}x`.padStart(8)}`,
    )
  }
  verdict(
    `a command takes at most ${growth.toFixed(1)} times as long, for a target of ${MOST_GROWTH}`,
    growth <= MOST_GROWTH,
  )
  verdict(`it needs at most ${Math.round(megabytes)} MB, for a target of ${MOST_MEGABYTES}`, megabytes < MOST_MEGABYTES)
}
rmSync(cwd, { recursive: true })
