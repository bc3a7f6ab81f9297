// npm run bench [-- [--corpus FOLDER] NAME...] runs the named files of this folder, or all of them.
import { spawnSync } from 'node:child_process'
import { readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs'
import { cpus, totalmem } from 'node:os'
import { join, resolve } from 'node:path'
import { fileURLToPath } from 'node:url'
import { parseArgs } from 'node:util'
import { homeOf, install } from './support/install.js'
import { formatTime } from './support/report.js'

const folder = fileURLToPath(new URL('.', import.meta.url))
const known = readdirSync(folder).flatMap((file) => /^(?!run\.)(.*)\.js$/.exec(file)?.[1] ?? [])
const { values, positionals } = parseArgs({ options: { corpus: { type: 'string' } }, allowPositionals: true })
const unknown = positionals.find((name) => !known.includes(name))
if (unknown) {
  console.error(`There is no benchmark "${unknown}". There are ${known.join(', ')}.`)
  process.exit(1)
}
if (values.corpus) process.env.CQLFORM_CORPUS = resolve(process.env.INIT_CWD ?? '.', values.corpus)

const files = ['package.json', 'package-lock.json'].map((name) => [name, readFileSync(join(folder, name), 'utf8')])
install('libraries', { files: Object.fromEntries(files), commands: [['npm', 'ci', '--ignore-scripts', '--no-audit']] })
rmSync(join(folder, 'node_modules'), { recursive: true, force: true })
symlinkSync(join(homeOf('libraries'), 'node_modules'), join(folder, 'node_modules'))

console.log(`${cpus().length} x ${cpus()[0].model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}`)
const outcomes = (positionals.length > 0 ? positionals : known).map((name) => {
  console.log(`\n== ${name}`)
  const start = performance.now()
  const { status } = spawnSync(process.execPath, [join(folder, `${name}.js`)], { stdio: 'inherit' })
  if (status !== 0) process.exitCode = 1
  const took = formatTime(performance.now() - start).padStart(8)
  return `  ${name.padEnd(16)}${took}  ${status === 0 ? 'met its targets' : 'MISSED a target, or failed'}`
})
console.log(`\n== Summary\n${outcomes.join('\n')}`)
