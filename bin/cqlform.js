#!/usr/bin/env node
import module from 'node:module'

// From Node 22 on, this saves compiling the same code at every start. It covers only what is imported afterwards.
module.enableCompileCache?.()

const { main } = await import('../dist/cli/main.js')
const manifest = module.createRequire(import.meta.url)('../package.json')
await main(process.argv.slice(2), manifest, new URL('..', import.meta.url))
