import { execFile } from 'node:child_process'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { promisify } from 'node:util'

export const BIN = fileURLToPath(new URL('../../bin/cqlform.js', import.meta.url))

// Reading extra certificates would add the same large cost to every Node process, and flatter the ratios.
const { NODE_EXTRA_CA_CERTS: _, ...environment } = process.env

/** Runs a process that is being timed. It rejects, with the output, unless the exit code is 0. */
export function run({ program = process.execPath, args, cwd, env }) {
  return promisify(execFile)(program, args, { cwd, env: { ...environment, ...env }, maxBuffer: 2 ** 30 })
}

const scratch = mkdtempSync(join(tmpdir(), 'cqlform-bench-'))
process.once('exit', () => rmSync(scratch, { recursive: true }))

/** It lasts as long as this process. */
export function newFolder() {
  return mkdtempSync(join(scratch, 'work-'))
}
