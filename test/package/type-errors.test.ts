import { beforeAll, expect, test } from 'vitest'
import { consumerFolder, typeErrors } from '../support/consumer.js'

const START = `import { cql, defineConfig, table } from 'cqlform'
import { cached, connectFallback } from 'cqlform/fallback'
import { connectSagas, saga } from 'cqlform/saga'
import * as t from 'io-ts'
declare const client: import('cassandra-driver').Client
const User = t.type({ id: cql.bigint, name: t.string }, 'User')
const getName = cached('get_name', { args: [User], result: t.string, ttl: '30d' })
const purchase = saga('purchase', { input: User, steps: { reserve: {}, charge: { after: ['reserve'] } } })
const cache = await connectFallback({ client, keyspace: 'shop' })
const sagas = await connectSagas({ client, keyspace: 'shop' })
const step = { run: async () => {}, compensate: async () => {} }
`

// Each has one mistake, on the line marked HERE, and the message must name the word beside it.
const MISTAKES = {
  'a key that is no column': `table('users', {
    columns: { id: cql.uuid },
    partitionKey: ['uid'], // HERE uid
  })`,
  'a misspelt table option': `table('users', {
    columns: { id: cql.uuid },
    partitionKey: ['id'],
    clusterKey: [], // HERE clusterKey
  })`,
  'a TTL with no unit': `cached('x', {
    args: [User],
    result: t.string,
    ttl: '30', // HERE "30"
  })`,
  'a backend with the wrong result': `await cache.wrap(
    getName,
    async (user) => user.id, // HERE bigint
  )`,
  'a call with the wrong argument': `const name = await cache.wrap(getName, async (user) => user.name)
  await name({ id: 1, name: 'a' }) // HERE bigint`,
  'a step after one that does not exist': `saga('x', {
    input: User,
    steps: {
      reserve: {},
      charge: { after: ['reserv'] }, // HERE reserv
    },
  })`,
  'a step with no handler': 'await sagas.orchestrate(purchase, { reserve: step }) // HERE charge',
  'a handler that misreads its input': `await sagas.orchestrate(purchase, {
    reserve: step,
    charge: { ...step, run: async ({ input }) => void input.email }, // HERE email
  })`,
  'a misspelt setting': `defineConfig({
    environments: { live: { clustername: 'a' } }, // HERE clusterName
  })`,
}

const cases = Object.entries(MISTAKES).map(([title, code], index) => ({
  title,
  file: `${index}.ts`,
  text: START + code,
}))
let errors: ReturnType<typeof typeErrors>

beforeAll(async () => {
  const files = Object.fromEntries(cases.map(({ file, text }) => [file, text]))
  errors = typeErrors(await consumerFolder(files), Object.keys(files))
})

test.each(cases)('$title is one short error, at the mistake', ({ file, text }) => {
  const [before, after] = text.split('// HERE ')
  const found = errors.filter((error) => error.file === file)
  expect(found).toEqual([
    { file, line: before.split('\n').length, message: expect.stringContaining(after.split('\n')[0]) },
  ])
  expect(found[0].message.length, found[0].message).toBeLessThan(700)
})
