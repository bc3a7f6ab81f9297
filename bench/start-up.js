// The whole process, for `--help` and a small `validate`, beside the least that a bundled oclif command can do.
import { execFileSync } from 'node:child_process'
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'
import { measure } from './support/measure.js'
import { report, verdict } from './support/report.js'

const TARGET = 1.25
const root = fileURLToPath(new URL('..', import.meta.url))
const cwd = mkdtempSync(join(tmpdir(), 'cqlform-bench-'))
const write = (name, text) => writeFileSync(join(cwd, name), text)

const oclif = { bin: 'empty', commands: { strategy: 'explicit', target: './empty.js', identifier: 'commands' } }
write('package.json', JSON.stringify({ name: 'empty', version: '1.0.0', type: 'module', oclif }))
write('run.js', "import { execute } from './empty.js'\nawait execute({ dir: import.meta.url })")
await build({
  stdin: {
    resolveDir: root,
    contents: `import { Command } from '@oclif/core'
      export { execute } from '@oclif/core'
      class Empty extends Command { async run() { await this.parse(Empty); this.log('done') } }
      export const commands = { empty: Empty }`,
  },
  outfile: join(cwd, 'empty.js'),
  bundle: true,
  minify: true,
  format: 'esm',
  platform: 'node',
  external: ['typescript'],
  banner: { js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);" },
})

const table = (n) =>
  `CREATE TYPE shop.t${n} (a text, b int);\nCREATE TABLE shop.r${n} (id uuid PRIMARY KEY, v frozen<t${n}>);\n`
write('schema.cql', Array.from({ length: 5 }, (_, n) => table(n)).join(''))

// Reading extra certificates would add the same large cost to every process, and flatter the ratios.
const { NODE_EXTRA_CA_CERTS: _, ...env } = process.env
const node = (args) => () => execFileSync(process.execPath, args, { cwd, env, encoding: 'utf8' })

for (const [args, expected] of [
  [['--help'], 'COMMANDS'],
  [['validate', 'schema.cql'], 'is valid'],
]) {
  const check = (output, _count, name) => {
    if (!output.includes(name === 'cqlform' ? expected : 'done')) throw new Error(`${name} printed: ${output}`)
  }
  const contenders = {
    cqlform: node([join(root, 'bin/cqlform.js'), ...args]),
    'empty oclif command': node(['run.js', 'empty']),
  }
  const times = await measure(contenders, { check, count: 1, rounds: 21 })
  const ratio = times.cqlform / times['empty oclif command']
  report(`cqlform ${args.join(' ')}`, times)
  verdict(`${ratio.toFixed(2)} times an empty command, for a target of at most ${TARGET}`, ratio <= TARGET)
}
rmSync(cwd, { recursive: true })
