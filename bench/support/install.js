import { spawnSync } from 'node:child_process'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'cqlform-bench')

export function homeOf(name) {
  return join(CACHE, name)
}

/**
 * Writes `files` into the peer's folder in the cache and runs `commands` there, unless the very same were run before.
 * Gives false, and says why, if a toolchain is missing. Any other failure is thrown.
 */
export function install(name, { files = {}, commands, env }) {
  const cwd = homeOf(name)
  const receipt = join(cwd, 'installed.json')
  const recipe = JSON.stringify({ files, commands })
  if (existsSync(receipt) && readFileSync(receipt, 'utf8') === recipe) return true
  console.error(`Installing ${name} into ${cwd}`)
  mkdirSync(cwd, { recursive: true })
  for (const [file, text] of Object.entries(files)) writeFileSync(join(cwd, file), text)
  for (const [program, ...args] of commands) {
    const { error, status } = spawnSync(program, args, {
      cwd,
      env: { ...process.env, ...env },
      stdio: ['ignore', 2, 2],
    })
    if (error?.code === 'ENOENT') {
      console.log(`Skipping ${name}: there is no ${program} on the PATH.`)
      return false
    }
    if (status !== 0) throw new Error(`Installing ${name} failed: ${program} ${args.join(' ')}`)
  }
  writeFileSync(receipt, recipe)
  return true
}
