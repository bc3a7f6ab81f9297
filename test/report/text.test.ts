import { expect, test } from 'vitest'
import { aboutObject } from '../../src/report/diagnostics.js'
import { planDocument } from '../../src/report/document.js'
import { planMarkdown } from '../../src/report/markdown.js'
import { columns, styleOf } from '../../src/report/style.js'
import { allowFlag } from '../../src/report/summary.js'
import { planText, runText } from '../../src/report/text.js'
import { AFTER, BEFORE, PLAIN, planBetween } from './plans.js'

test('on a narrow terminal, prose wraps and statements do not', async () => {
  const text = planText(planDocument(await planBetween(BEFORE, AFTER)), styleOf({ colour: false, width: 40 }))
  const wide = text.split('\n').filter((line) => line.length > 40)
  expect(wide).toContain('    ALTER TYPE shop.address ADD zip text;')
  expect(wide.filter((line) => !line.endsWith(';'))).toEqual([])
})

test('a table that does not fit becomes a block for each row', () => {
  const at = (width: number) =>
    columns(
      styleOf({ colour: false, width }),
      ['Node', 'State'],
      [
        ['10.0.0.1', 'up'],
        ['db', 'DOWN'],
      ],
    )
  expect(at(14)).toBe('Node      State\n10.0.0.1  up\ndb        DOWN')
  expect(at(13)).toBe('Node: 10.0.0.1\nState: up\n\nNode: db\nState: DOWN')
})

test('an object that is dropped and created again is one rebuild', async () => {
  const indexOn = (column: string) =>
    `CREATE TABLE t (id int PRIMARY KEY, a int, b int); CREATE INDEX i ON t (${column});`
  const text = planText(planDocument(await planBetween(indexOn('a'), indexOn('b'))), PLAIN)
  expect(text).toMatch(/^-\/\+ index shop.i.*\n {4}DROP INDEX.*\n {4}CREATE INDEX/m)
  expect(text).toContain('0 to drop, 1 to rebuild.')
})

test('a run that stopped says what became of each statement, and repeats no error', async () => {
  const plan = await planBetween(BEFORE, AFTER, true)
  const statuses = ['applied', 'unknown', 'skipped']
  const steps = plan.steps.map((step, index) => ({
    ...step,
    status: statuses[index],
    warnings: ['careful'].slice(index),
  }))
  const errors = [...plan.errors, { code: 'unexpected-error' as const, message: 'It broke.' }]
  const text = runText(planDocument({ ...plan, steps, errors, outcome: 'failed' }), planDocument(plan), PLAIN)
  expect(text.match(/^ {2}\w+(?= +(ALTER|CREATE))/gm)?.map((word) => word.trim())).toEqual(statuses)
  expect(text.match(/^Error: .*/gm)).toEqual(['Error: It broke.'])
  expect(text).toContain('careful')
  expect(text).toContain('Apply failed: 1 applied, 1 unknown and 1 skipped.')
})

test('a script that was only marked, or left to another runner, is not said to have run', async () => {
  const plan = await planBetween(BEFORE, BEFORE)
  const marked = { name: '1.backfill.cql', kind: 'backfill', checksum: '', action: 'mark' } as const
  const due = { ...marked, name: '2.backfill.cql', action: 'run' } as const
  const scripts = [
    { ...marked, status: 'applied' },
    { ...due, action: 'defer', status: 'skipped' },
  ] as const
  const run = planDocument({ ...plan, scripts, outcome: 'applied' })
  const text = runText(run, planDocument({ ...plan, scripts: [marked, due] }), PLAIN)
  expect(text).toMatch(
    /^> backfill 2.backfill.cql, left for later\n\nApplied 0 statements in .* Marked 1 script as run.$/,
  )
  expect(planText(run, PLAIN)).toContain('1.backfill.cql, marked as run')
})

test.each([
  ['t', 'It is not declared.', 't: It is not declared.'],
  ['shop.t', 'It needs shop.t2.', 'shop.t: It needs shop.t2.'],
  ['shop.t', 'The table shop.t needs shop.t2.', 'The table shop.t needs shop.t2.'],
])('a message about %s names it once: %s', (object, message, shown) => {
  expect(aboutObject({ object, message })).toBe(shown)
})

test('a flag to copy is quoted for the shell', () => {
  expect(allowFlag({ name: 'drops-data', object: "shop.t.it's $(x)", message: '' })).toBe(
    `--allow 'drops-data:shop.t.it'\\''s $(x)'`,
  )
})

test("in Markdown, no text of a user's gets outside a fence", async () => {
  const table = "CREATE TABLE t (id int PRIMARY KEY) WITH comment = '\n```\n````\n@everyone <img>';"
  const markdown = planMarkdown(planDocument(await planBetween(BEFORE, BEFORE + table)))
  expect(markdown).toContain('`````diff\n+ table shop.t')
  expect(markdown.replace(/^(`{3,})\w+\n[^]*?^\1$/gm, '')).not.toMatch(/shop|@|</)
})

test('a thousand errors fit a comment, which says that it was cut', async () => {
  const types = (type: string) => Array.from({ length: 1000 }, (_, n) => `CREATE TYPE t${n} (a ${type});`).join('\n')
  const markdown = planMarkdown(planDocument(await planBetween(types('int'), types('text'))))
  expect(markdown).toMatch(/^### cqlform: 1,000 errors/)
  expect(markdown).toContain('```\n\n*Cut short')
  expect(markdown.length).toBeLessThan(65_536)
})
