// Builds dist: the library file by file with tsc, and the command line as a bundle. With --cli, only the bundle.
import { execFileSync } from 'node:child_process'
import { rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { fileURLToPath } from 'node:url'
import { build } from 'esbuild'

process.chdir(fileURLToPath(new URL('..', import.meta.url)))
const onlyCli = process.argv.includes('--cli')
rmSync(onlyCli ? 'dist/cli' : 'dist', { recursive: true, force: true })

await build({
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist/cli',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20.19',
  minifyWhitespace: true,
  minifySyntax: true,
  // The driver stays outside, so that a config's auth provider or policy extends the classes that we use.
  external: ['cassandra-driver', 'jiti', 'typescript', '@nats-io/*', '@opentelemetry/api'],
  banner: { js: "import{createRequire as makeRequire}from'node:module';const require=makeRequire(import.meta.url);" },
  logLevel: 'warning',
})

if (!onlyCli) {
  const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc')
  execFileSync(process.execPath, [tsc, '--project', 'tsconfig.build.json'], { stdio: 'inherit' })
}
