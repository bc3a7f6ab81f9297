import { readFileSync } from 'node:fs'
import { Ajv } from 'ajv'
import { expect } from 'vitest'

// The published schema leaves room for new properties. Closed here, it also fails on any that it does not describe.
const schema = JSON.parse(readFileSync('docs/output.schema.json', 'utf8'), (_, value) =>
  value?.type === 'object' ? { ...value, additionalProperties: false } : value,
)
const validate = new Ajv({ allErrors: true }).compile(schema)

/** Parses the output of `--json`, and holds it to the published schema. */
export function parseOutput(stdout: string) {
  const document = JSON.parse(stdout)
  const problems = validate(structuredClone(document)) ? [] : validate.errors
  expect(problems).toEqual([])
  return document
}
