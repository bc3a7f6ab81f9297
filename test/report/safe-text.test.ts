import fc from 'fast-check'
import { expect, test } from 'vitest'
import { allVisible, printJson, withoutWorkflowCommands } from '../../src/report/safe-text.js'

const pieces = [
  '\u001b[2J',
  '\r',
  '\n',
  '\u009b',
  '\u007f',
  '\u202e',
  '::',
  ':',
  ' ',
  '##[',
  '##vso[',
  '#',
  '\\',
  '"',
  'é',
]
const hostile = fc.array(fc.constantFrom(...pieces)).map((parts) => parts.join(''))
const STEERS = /(?![\n\t])[\p{Cc}\u202e]|^\s*::|##(vso)?\[/mu

test('no text steers a terminal or a CI runner, at any depth or as a key', () => {
  fc.assert(
    fc.property(hostile, (text) => {
      const [[key, [value]]] = Object.entries(allVisible({ [text]: [text] }))
      expect(withoutWorkflowCommands(key)).not.toMatch(STEERS)
      expect(withoutWorkflowCommands(value)).not.toMatch(STEERS)
    }),
    { seed: 1, numRuns: 500 },
  )
})

test('JSON is as safe, and loses nothing', () => {
  fc.assert(
    fc.property(hostile, (text) => {
      expect(printJson({ text })).not.toMatch(STEERS)
      expect(JSON.parse(printJson({ text }))).toEqual({ text })
    }),
    { seed: 2, numRuns: 500 },
  )
})

test('ordinary text is left alone', () => {
  const text = 'naïve 日本語\n\tat [::1]:9042, a::b ## [x]'
  expect(withoutWorkflowCommands(allVisible(text))).toBe(text)
})
