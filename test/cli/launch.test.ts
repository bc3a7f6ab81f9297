import { readFileSync, statSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { runCli } from '../support/cli.js'
import { tempFolder } from '../support/shared.js'

const explain = (cache: string) => runCli(['explain', 'usage'], { env: { CQLFORM_CACHE_DIR: cache } })

test('compiled code is written once, and damaged code is replaced, never run', async () => {
  const cache = tempFolder()
  const file = join(cache, 'bytecode', 'explain')
  const first = await explain(cache)
  const { ino } = statSync(file)
  expect(await explain(cache)).toEqual(first)
  expect(statSync(file).ino).toBe(ino)

  const damaged = readFileSync(file).fill(0xff, 10_000)
  writeFileSync(file, damaged)
  expect(await explain(cache)).toEqual(first)
  expect(readFileSync(file).equals(damaged)).toBe(false)
})

test('it runs with no folder to write to', async () => {
  expect(await explain(join(tempFolder({ file: '' }), 'file'))).toMatchObject({ code: 0, stderr: '' })
})
