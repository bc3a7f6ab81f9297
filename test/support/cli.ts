import { type ChildProcess, spawn } from 'node:child_process'
import { once } from 'node:events'
import { fileURLToPath } from 'node:url'
import { madeOnce, tempFolder } from './shared.js'

export const BIN = fileURLToPath(new URL('../../bin/cqlform.js', import.meta.url))

export interface CliOptions {
  /** An empty folder unless given. */
  cwd?: string
  env?: Record<string, string | undefined>
}

export interface CliResult {
  code: number | null
  signal: NodeJS.Signals | null
  stdout: string
  stderr: string
}

/** Builds `dist`, once in a run. */
export async function built(): Promise<void> {
  await madeOnce('build')
}

/** This process's environment without what would steer a command: its settings, colours and the test runner's marks. */
export function plainEnvironment(): NodeJS.ProcessEnv {
  const steering = /^(CQLFORM_(?!CACHE_DIR|JAVA)|FORCE_COLOR|NO_COLOR|NODE_ENV|VITEST|TEST$|GITHUB_|COLUMNS)/
  return Object.fromEntries(Object.entries(process.env).filter(([name]) => !steering.test(name)))
}

/** Starts the built command, for a test that signals it or watches it. `output` grows as it writes. */
export async function startCli(
  args: string[],
  { cwd = tempFolder(), env }: CliOptions = {},
): Promise<{ child: ChildProcess; output: { stdout: string; stderr: string }; result: Promise<CliResult> }> {
  await built()
  const child = spawn(process.execPath, [BIN, ...args], {
    cwd,
    env: { ...plainEnvironment(), ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr'] as const) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text
    })
  }
  return { child, output, result: once(child, 'close').then(([code, signal]) => ({ code, signal, ...output })) }
}

/** Runs the built command to its end. */
export async function runCli(args: string[], options?: CliOptions): Promise<CliResult> {
  return (await startCli(args, options)).result
}
