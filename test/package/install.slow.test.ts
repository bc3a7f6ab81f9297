import { execFileSync } from 'node:child_process'
import { cpSync, existsSync, symlinkSync } from 'node:fs'
import { basename, join, resolve } from 'node:path'
import { beforeAll, expect, onTestFinished, test } from 'vitest'
import { claimFreeNetwork } from '../../src/dev/free-network.js'
import { fetchJars } from '../../src/dev/jars.js'
import { freshKeyspace } from '../support/cassandra.js'
import { plainEnvironment } from '../support/cli.js'
import { typeErrors } from '../support/consumer.js'
import { tempFolder } from '../support/shared.js'

// Without what `npm test` itself sets, npm acts as it would for a stranger.
const strangers = Object.fromEntries(
  Object.entries(plainEnvironment()).filter(([name]) => !/^npm_(package|lifecycle|config_(local_)?prefix)/.test(name)),
)

function shellIn(cwd: string, env: Record<string, string> = {}) {
  return (line: string) =>
    execFileSync('sh', ['-c', line], { cwd, env: { ...strangers, ...env }, encoding: 'utf8', stdio: 'pipe' })
}

const checkout = tempFolder()
let tarball: string

beforeAll(() => {
  const files = shellIn('.')('git ls-files --cached --others --exclude-standard').trim().split('\n')
  for (const file of files.filter(existsSync)) cpSync(file, join(checkout, file))
  const run = shellIn(checkout)
  run('git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm test')
  symlinkSync(resolve('node_modules'), join(checkout, 'node_modules'))
  tarball = join(checkout, String(run('npm pack --silent').trim().split('\n').at(-1)))
})

const USE = `const Id = t.type({ id: cql.bigint }, 'Id')
cached('get', { args: [Id], result: t.string, ttl: '1d' })
saga('buy', { input: Id, steps: { pay: {} } })
loadConfig().then(plan).then(({ steps, errors }) => console.log(steps.length, errors.length))`

const IMPORTS = `import * as t from 'io-ts'
import { cql, loadConfig, plan } from 'cqlform'
import { cached } from 'cqlform/fallback'
import { saga } from 'cqlform/saga'
`

const REQUIRES = IMPORTS.replace(/import (?:\* as )?(.*) from (.*)/g, 'const $1 = require($2)')

test.each(['a tarball', 'a git URL'])('installed from %s, the command and all entry points work', async (from) => {
  const cwd = tempFolder({
    'package.json': '{}',
    'app.mjs': IMPORTS + USE,
    'app.cjs': REQUIRES + USE,
    'app.mts': IMPORTS + USE,
    'app.cts': IMPORTS + USE,
  })
  const cache = tempFolder()
  const jars = await fetchJars('5.0')
  symlinkSync(jars, join(cache, basename(jars)))
  const network = await claimFreeNetwork()
  const run = shellIn(cwd, { CQLFORM_CACHE_DIR: cache, CQLFORM_HOSTS: `${network}.1` })
  run(`npm install --no-audit --no-fund --prefer-offline ${from === 'a tarball' ? tarball : `git+file://${checkout}`}`)
  onTestFinished(() => void run('npx cqlform dev stop --wipe'))

  run('npx cqlform init')
  expect(run(`npx cqlform dev --network ${network}`)).toContain('Cassandra 5.0 is running')
  expect(run('npx cqlform plan')).toContain('Plan: 3 to create')
  expect(run('npx cqlform apply --yes')).toContain('Applied 3 statements')
  expect(run('node app.mjs && node app.cjs')).toBe('0 0\n0 0\n')
  expect(typeErrors(cwd, ['app.mts', 'app.cts', 'schema.ts', 'cqlform.config.ts'])).toEqual([])
})

test.each(['cql', 'ts'])('installed globally, it works on a %s project that has no node_modules', async (language) => {
  const { host, keyspace } = await freshKeyspace('5.0', { create: false })
  const prefix = tempFolder()
  const run = shellIn(tempFolder(), { CQLFORM_HOSTS: host, PATH: `${prefix}/bin:${process.env.PATH}` })
  run(`npm install --global --prefix ${prefix} --no-audit --no-fund --prefer-offline ${tarball}`)
  expect(run(`cqlform init --as ${language} -k ${keyspace} && cqlform apply --yes && cqlform plan`)).toMatch(
    /No changes.\n$/,
  )
})
