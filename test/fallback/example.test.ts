import { execFile } from 'node:child_process'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'
import { expect, it } from 'vitest'
import { freshKeyspace } from '../support/cassandra.js'
import { built, plainEnvironment } from '../support/cli.js'

it('the example still answers after its backend is killed and it is restarted', async () => {
  const [{ host, keyspace }] = await Promise.all([freshKeyspace('5.0', { create: false }), built()])
  const script = fileURLToPath(new URL('../../examples/fallback/run.js', import.meta.url))
  const { stdout } = await promisify(execFile)(process.execPath, [script, host, keyspace], { env: plainEnvironment() })
  const tea = '{"name":"Green tea","cents":450,"tags":["drink"]}'
  expect(stdout.match(/(?<=GET ).*/g)).toEqual([
    `/tea: 200 from the backend ${tea}`,
    '/unicorn: 404 Not Found',
    `/tea: 200 from the cache ${tea}`,
    `/tea: 200 from the cache ${tea}`,
    '/cup: 503 fetch failed',
  ])
})
