// Builds dist: the library file by file with tsc, and the command line as a bundle. With --cli, only the bundle.
import { execFileSync } from 'node:child_process'
import { readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
const onlyCli = process.argv.includes('--cli')
rmSync(onlyCli ? 'dist/cli' : 'dist', { recursive: true, force: true })

// One CommonJS file, since that is what launch.ts can keep compiled. An import() in the source still runs its module
// only when it is reached.
const { metafile } = await build({
  entryPoints: ['src/cli/launch.ts', 'src/cli/main.ts'],
  outdir: 'dist/cli',
  outExtension: { '.js': '.cjs' },
  bundle: true,
  format: 'cjs',
  platform: 'node',
  target: 'node20.19',
  supported: { 'dynamic-import': false },
  define: { 'import.meta.url': 'bundleUrl' },
  banner: { js: "'use strict';const bundleUrl=require('node:url').pathToFileURL(__filename).href;" },
  minifyWhitespace: true,
  minifySyntax: true,
  lineLimit: 500,
  external: ['jiti', 'kerberos', 'typescript', '@nats-io/*', '@opentelemetry/api'],
  logLevel: 'warning',
  metafile: true,
})

// The bundle holds copies of other packages, whose licences must go with it.
const packages = new Set(
  Object.keys(metafile.inputs).flatMap((file) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []),
)
const licences = [...packages].sort().flatMap((folder) =>
  readdirSync(folder)
    .filter((name) => /^(licen[cs]e|notice)/i.test(name))
    .map((name) => `## ${folder.replace(/.*node_modules\//, '')}\n\n${readFileSync(`${folder}/${name}`, 'utf8')}`),
)
writeFileSync('dist/cli/LICENSES.txt', licences.join('\n'))

if (!onlyCli) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc')
  execFileSync(process.execPath, [tsc, '--project', 'tsconfig.build.json'], { stdio: 'inherit' })
}
