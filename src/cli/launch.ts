// Runs the bundled command line. Compiling it is most of the start-up time, so V8's bytecode is kept from one run of a
// command to the next. Node's own compile cache would do, but Node 20 has none.
import { mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from 'node:fs'
import Module, { createRequire } from 'node:module'
import { dirname, join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Script } from 'node:vm'
import { crc32 } from 'node:zlib'
import { cacheDirectory } from '../base/cache-directory.js'
import type * as Main from './main.js'

const argv = process.argv.slice(2)
const bundle = fileURLToPath(new URL('main.cjs', import.meta.url))
const source = readFileSync(bundle)

function cacheFile(): string {
  return join(cacheDirectory(), 'bytecode', /^[a-z]+$/.exec(argv[0] ?? '')?.[0] ?? 'help')
}

// V8 checks its own version, but of the source only the length, and of the bytecode nothing.
function checksumOf(bytecode: Buffer): Buffer {
  return Buffer.from(Uint32Array.of(crc32(bytecode, crc32(source))).buffer, 0, 4)
}

function readBytecode(): Buffer | undefined {
  try {
    // Under sudo, the home folder may be one that another user can write to.
    if (statSync(cacheFile()).uid !== (process.getuid?.() ?? 0)) return undefined
    const stored = readFileSync(cacheFile())
    return checksumOf(stored.subarray(4)).equals(stored.subarray(0, 4)) ? stored.subarray(4) : undefined
  } catch {
    return undefined
  }
}

function writeBytecode(): void {
  try {
    const file = cacheFile()
    mkdirSync(dirname(file), { recursive: true })
    const bytecode = script.createCachedData()
    writeFileSync(`${file}.${process.pid}`, Buffer.concat([checksumOf(bytecode), bytecode]))
    renameSync(`${file}.${process.pid}`, file)
  } catch {
    // With no folder to write to, each start compiles afresh.
  }
}

const script = new Script(Module.wrap(source.toString()), { filename: bundle, cachedData: readBytecode() })
// At the exit, the bytecode holds every function that the command ran.
if (script.cachedDataRejected !== false) process.once('exit', (code) => code !== 1 && writeBytecode())

// In a bundle, oclif's check loads semver only to look for a package.json that is not there.
process.env.OCLIF_DISABLE_ENGINE_WARNING = 'true'

// oclif requires the bundle to find its commands, and must get this instance.
const load = createRequire(bundle)
const instance = Object.assign(new Module(bundle), { filename: bundle, loaded: true })
load.cache[bundle] = instance
const evaluate = script.runInThisContext() as (...scope: unknown[]) => void
evaluate(instance.exports, load, instance, bundle, dirname(bundle))
void (instance.exports as typeof Main).main(argv)
