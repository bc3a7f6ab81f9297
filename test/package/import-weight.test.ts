import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { BIN, plainEnvironment } from '../support/cli.js'
import { consumerFolder } from '../support/consumer.js'

// Records what Node really loads, by import or by require.
const SPY = {
  'hooks.js': `import { appendFileSync } from 'node:fs'
export function load(url, context, next) {
  appendFileSync('loaded.txt', url + '\\n')
  return next(url, context)
}`,
  'spy.js': `import { appendFileSync } from 'node:fs'
import { createRequire, register } from 'node:module'
register('./hooks.js', import.meta.url)
process.on('exit', () => appendFileSync('loaded.txt', Object.keys(createRequire(import.meta.url).cache).join('\\n')))`,
}

const LIGHT = ['io-ts', 'fp-ts', 'fastest-levenshtein', 'moo', 'p-limit', 'yocto-queue']

async function loadedBy(args: string[], files = {}) {
  const cwd = await consumerFolder({ ...SPY, ...files })
  execFileSync(process.execPath, ['--import', './spy.js', ...args], { cwd, env: plainEnvironment() })
  const loaded = readFileSync(join(cwd, 'loaded.txt'), 'utf8')
  return { loaded, packages: [...new Set(loaded.match(/(?<=node_modules\/)(@[^/]+\/)?[^/]+/g))].sort() }
}

test.each(['cqlform', 'cqlform/fallback', 'cqlform/saga'])(
  'importing %s loads only what declaring needs',
  async (entry) => {
    const { loaded, packages } = await loadedBy(['app.js'], { 'app.js': `import '${entry}'` })
    expect(loaded).toContain('/dist/declare/')
    expect(packages.filter((name) => !LIGHT.includes(name))).toEqual([])
    expect(loaded).not.toMatch(/\/dist\/(cli|dev|migrate)\//)
  },
)

test.each([['--help'], ['validate', 'schema.cql']])(
  'cqlform %s loads no driver and no TypeScript loader',
  async (...args) => {
    const { loaded, packages } = await loadedBy([BIN, ...args], {
      'schema.cql': 'CREATE TABLE a.b (id int PRIMARY KEY);',
    })
    expect(loaded).toContain('/dist/cli/')
    expect(packages.filter((name) => name !== '@oclif/core')).toEqual([])
  },
)
