import { execFile } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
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

const peakReporter = join(scratch, 'peak.cjs')
writeFileSync(peakReporter, "process.on('exit', () => console.error('peak', process.resourceUsage().maxRSS))")

/** Runs commands of cqlform, and keeps the most memory that one of them took. */
export class Commands {
  megabytes = 0

  /** Rejects as `run` does. */
  async run(args, { cwd, env }) {
    const running = run({ args: ['-r', peakReporter, BIN, ...args], cwd, env })
    const { stderr } = await running.catch((failure) => failure)
    this.megabytes = Math.max(this.megabytes, Number(/peak (\d+)/.exec(stderr)[1]) / 1024)
    return (await running).stdout
  }
}
