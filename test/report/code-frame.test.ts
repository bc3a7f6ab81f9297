import { expect, test } from 'vitest'
import { codeFrame } from '../../src/report/code-frame.js'
import { PLAIN } from './plans.js'

function frameOf(line: string, word: string) {
  const at = { file: 'a.cql', line: 12, column: line.indexOf(word) + 1, length: word.length }
  return codeFrame(at, () => [...Array(11).fill('other'), line], PLAIN)
}

function underlined(frame = '') {
  const [code, marks] = frame.split('\n')
  return code.slice(marks.indexOf('^'), marks.lastIndexOf('^') + 1)
}

test('shows the line with its number, and underlines the place', () => {
  expect(frameOf('  price txet,', 'txet')).toBe('12 |   price txet,\n   |         ^^^^')
})

test.each([
  ['a very long line', `${'a int, '.repeat(50_000)}b txet, ${'c int, '.repeat(50_000)}`],
  ['the end of a long line', `${'a int, '.repeat(500)}b txet`],
  ['a line with control characters', '/* \u001b[31m */ b txet'],
  ['a line with tabs', '\t\tb\ttxet'],
])('finds the place in %s', (_, line) => {
  const frame = frameOf(line, 'txet')
  expect(underlined(frame)).toBe('txet')
  expect(frame?.length).toBeLessThan(350)
  expect(frame).not.toContain('\u001b')
})

test.each([
  "CREATE ROLE a WITH PASSWORD = 'hunter2' oops",
  "create user a with password 'hunter2' oops",
  "{ password: 'hunter2', oops }",
  "new Provider({ secretAccessKey: 'hunter2' oops",
])('shows no line that may hold a password: %s', (line) => expect(frameOf(line, 'oops')).toBeUndefined())

test('a column named password is no secret', () => {
  expect(underlined(frameOf('  password txet,', 'txet'))).toBe('txet')
})
