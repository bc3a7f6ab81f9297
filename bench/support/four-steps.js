import { fileURLToPath } from 'node:url'
import * as t from 'io-ts'
import { apply, cql } from '../../dist/index.js'
import { saga } from '../../dist/saga/index.js'

export const STEPS = ['reserve', 'bonus', 'pro', 'charge']
export const order = { customer: 'customer-4711', cents: 499 }

export const fourSteps = saga('purchase', {
  defaults: { timeout: '1h' },
  input: t.type({ customer: t.string, cents: cql.int }, 'Order'),
  steps: { reserve: {}, bonus: { after: ['reserve'] }, pro: { after: ['bonus'] }, charge: { after: ['pro'] } },
})

export function handlersOf(run) {
  return Object.fromEntries(STEPS.map((name) => [name, { run, compensate: () => {} }]))
}

export function applySaga(host, keyspace) {
  return apply({ hosts: [host], keyspace, paths: [fileURLToPath(import.meta.url)] })
}
