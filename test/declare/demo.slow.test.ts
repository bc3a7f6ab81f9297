import { execFile } from 'node:child_process'
import { promisify } from 'node:util'
import { expect, test } from 'vitest'
import { built, plainEnvironment } from '../support/cli.js'

test('the demo runs to its end, and shows what it says', async () => {
  await built()
  const { stdout } = await promisify(execFile)('npm', ['run', '--ignore-scripts', 'demo'], { env: plainEnvironment() })
  expect(stdout).toContain('ALTER TYPE shop.payment ADD voucher frozen<payment_voucher>')
  expect(stdout).toMatch(/shop\.orders.*shop\.address and shop\.money/)
  expect(stdout).toContain('ALTER TABLE shop.products ADD in_stock int')
  expect(stdout).toContain('Done.')
})
