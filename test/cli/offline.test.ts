import { readdirSync, readFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { AFTER, BEFORE } from '../report/plans.js'
import { runCli } from '../support/cli.js'
import { parseOutput } from '../support/output-schema.js'
import { tempFolder } from '../support/shared.js'

const cwd = tempFolder({
  'before.cql': BEFORE,
  'after.cql': AFTER,
  'wider.cql': BEFORE.replace('street text', 'street text, zip text').replace(', legacy text', ''),
  'typos.cql': '\ufeffCREATE TABLE a (id int PRIMARY KEY,\r\n  n nosuchtype);\r\nCREATE TABEL b;\r\n',
  'variable.cql': 'CREATE TABLE ${name} (id int PRIMARY KEY);',
})
const diff = (to: string, ...more: string[]) =>
  runCli(['diff', '--from', 'before.cql', '--to', to, '-k', 'shop', ...more], { cwd })

describe('diff', () => {
  test('text shows the healthy branch, each root cause once, and what they block', async () => {
    const { code, stdout } = await diff('after.cql')
    expect(code).toBe(1)
    expect(stdout).toMatch(
      /^~ type shop.address .*\n {4}\+ zip text\n {4}ALTER TYPE shop.address ADD zip text;\n {4}Note: /m,
    )
    expect(stdout).toMatch(/^\+ table shop.reviews /m)
    expect(stdout).toMatch(
      /after.cql:2:\d+\n {2}2 \| CREATE TYPE product.*\n.*\^+\n {2}Live .*int\n {2}Wanted .*text\n {2}Fix /,
    )
    expect(stdout.match(/cqlform explain field-type-changed/g)).toHaveLength(2)
    expect(stdout).toMatch(/^Blocked: table shop.orders, by shop.\w+ and shop.\w+$/m)
    expect(stdout).toMatch(/^Error: .*shop.product/m)
    expect(stdout).toContain('column shop.users.legacy')
    expect(stdout).toMatch(/\nPlan: 1 to create, 1 to alter, 0 to drop. 2 errors, blocking 1 object.\n$/)
    expect(stdout).not.toContain('\u001b')
  })

  test('JSON follows the contract', async () => {
    const document = parseOutput((await diff('after.cql', '--json')).stdout)
    expect(document.steps).toContainEqual(
      expect.objectContaining({ object: 'shop.address', cql: 'ALTER TYPE shop.address ADD zip text', hazards: [] }),
    )
    expect(document.errors).toContainEqual(
      expect.objectContaining({ code: 'field-type-changed', object: 'shop.product' }),
    )
    expect(document).toMatchObject({
      formatVersion: 1,
      blocked: [{ object: 'shop.orders' }],
      kept: [{ object: 'shop.users.legacy' }],
    })
    expect(document.blocked[0].causes.toSorted()).toEqual(['shop.money', 'shop.product'])
  })

  test('a hazard is named in JSON, and comes with its flag in text', async () => {
    const { steps } = parseOutput((await diff('wider.cql', '--prune', '--format=json')).stdout)
    expect(steps.flatMap(({ hazards }) => hazards)).toEqual(['drops-data'])
    expect((await diff('wider.cql', '--prune')).stdout).toContain(
      '--allow drops-data:shop.users.legacy (cqlform explain drops-data)',
    )
  })

  test.each([
    ['before.cql', 0],
    ['wider.cql', 2],
    ['after.cql', 1],
  ])('to %s, the detailed exit code is %i', async (to, code) => {
    expect((await diff(to, '--detailed-exitcode')).code).toBe(code)
  })

  test('CQL is only the statements, and none while there are errors', async () => {
    expect(await diff('wider.cql', '--format', 'cql')).toMatchObject({
      code: 0,
      stdout: 'ALTER TYPE shop.address ADD zip text;\n',
    })
    expect(await diff('after.cql', '--format', 'cql')).toMatchObject({
      code: 1,
      stdout: '',
      stderr: expect.stringContaining('Error:'),
    })
  })

  test('annotations name the file from the root of the repository', async () => {
    const args = ['diff', '--from', 'before.cql', '--to', 'after.cql', '--prune', '--format', 'github']
    const { stdout } = await runCli(args, { cwd, env: { GITHUB_WORKSPACE: join(cwd, '..') } })
    expect(stdout).toMatch(
      /^::error file=folder-\w+\/after.cql,line=2,col=\d+,endColumn=\d+,title=field-type-changed::.*%0ALive: /m,
    )
    expect(stdout).toMatch(/^::warning .*title=drops-data::/m)
  })

  test('colour can be forced, and NO_COLOR wins', async () => {
    const args = ['diff', '--from', 'before.cql', '--to', 'wider.cql']
    expect((await runCli(args, { cwd, env: { FORCE_COLOR: '1' } })).stdout).toContain('\u001b[')
    expect((await runCli(args, { cwd, env: { FORCE_COLOR: '1', NO_COLOR: '1' } })).stdout).not.toContain('\u001b')
  })
})

describe("a user's text stays text", () => {
  const comment = 'a\u001b[2J\n::error::forged\n```\n@everyone ##[group]'
  const hostile = tempFolder({
    'a.cql': BEFORE,
    'b.cql': `${BEFORE}CREATE TABLE t (id int PRIMARY KEY) WITH comment = '${comment}';`,
  })
  const run = (format: string) =>
    runCli(['diff', '--from', 'a.cql', '--to', 'b.cql', '--format', format], { cwd: hostile })

  test.each(['text', 'github', 'markdown', 'json'])('in %s', async (format) => {
    const { code, stdout } = await run(format)
    expect(code).toBe(0)
    expect(stdout).toContain('forged')
    expect(stdout).not.toMatch(/(?!\n)\p{Cc}|^\s*::|##\[/mu)
  })

  test('in CQL, which has no escapes, it goes to no pipe', async () => {
    expect(await run('cql')).toMatchObject({ code: 1, stdout: '', stderr: expect.stringContaining('unprintable') })
  })
})

describe('validate', () => {
  test('reports every mistake with its line, in a file with a BOM and CRLF', async () => {
    const { code, stdout } = await runCli(['validate', 'typos.cql'], { cwd })
    expect(code).toBe(1)
    expect(stdout).toContain('2 |   n nosuchtype);\n')
    expect(stdout).toContain('3 | CREATE TABEL b;\n    |        ^^^^^\n')
    expect(stdout).toMatch(/\n2 errors.\n$/)
  })

  test('takes a path after a repeatable flag, and the flags of other steps', async () => {
    const result = await runCli(['validate', '--var', 'name=t', 'variable.cql', '--hosts', 'unused', '--prune'], {
      cwd,
    })
    expect(result).toMatchObject({ code: 0, stdout: expect.stringMatching(/^The schema is valid: 1 object/) })
  })

  test('ends even if a schema module leaves a timer running', async () => {
    const module = `import { cql, table } from 'cqlform'
      setInterval(() => {}, 1000)
      console.log('chatter')
      export const t = table('t', { columns: { id: cql.int }, partitionKey: ['id'] })`
    const { code, stdout, stderr } = await runCli(['validate', 'schema.ts', '--json'], {
      cwd: tempFolder({ 'schema.ts': module }),
    })
    expect(code).toBe(0)
    expect(parseOutput(stdout).errors).toEqual([])
    expect(stderr).toContain('chatter')
  })
})

test.each([
  ['awaits forever', 'await new Promise(() => {})', 'schema.ts'],
  ['throws later', "setTimeout(() => { throw new Error('too late') }); await new Promise(() => {})", 'too late'],
])('a module that %s is a failure, with a document', async (_, module, message) => {
  const { code, stdout } = await runCli(['validate', 'schema.ts', '--json'], {
    cwd: tempFolder({ 'schema.ts': module }),
  })
  expect(code).toBe(1)
  expect(parseOutput(stdout).errors).toMatchObject([{ message: expect.stringContaining(message) }])
})

test('graph draws each format, and fails if the plan does', async () => {
  const graph = (...more: string[]) => runCli(['graph', 'after.cql', '-k', 'shop', ...more], { cwd })
  expect(await graph()).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('table shop.users\n└─ type shop.address\n'),
  })
  expect((await graph('--format', 'dot')).stdout).toMatch(/^digraph/)
  expect(await graph('--from', 'before.cql', '--format', 'mermaid')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining(':::blocked'),
  })
  expect(parseOutput((await graph('--json')).stdout).graph).toContainEqual(
    expect.objectContaining({ object: 'shop.orders' }),
  )
})

test('init overwrites nothing, and then writes nothing', async () => {
  const folder = tempFolder({ 'schema.ts': 'mine' })
  expect(await runCli(['init'], { cwd: folder })).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('schema.ts exists already'),
  })
  expect(readdirSync(folder)).toEqual(['schema.ts'])
  expect(readFileSync(join(folder, 'schema.ts'), 'utf8')).toBe('mine')
})
