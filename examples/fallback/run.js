// Kills a service's backend, restarts the service, and shows that it still answers.
// Start Cassandra with `npx cqlform dev`, then: node examples/fallback/run.js [HOST] [KEYSPACE]
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createInterface } from 'node:readline'
import { fileURLToPath } from 'node:url'
import { apply } from 'cqlform'

const [host = '127.0.0.1', keyspace = 'fallback_example'] = process.argv.slice(2)
const beside = (file) => fileURLToPath(new URL(file, import.meta.url))

async function start(file, ...args) {
  const child = spawn(process.execPath, [beside(file), ...args], { stdio: ['ignore', 'pipe', 'inherit'] })
  process.once('exit', () => child.kill())
  const exited = once(child, 'exit')
  const stop = (signal) => child.kill(signal) && exited
  for await (const url of createInterface(child.stdout)) return { url, stop }
  throw new Error(`${file} did not start.`)
}

async function get(service, path) {
  const response = await fetch(service.url + path)
  const source = response.headers.get('x-source')
  console.log(`  GET ${path}: ${response.status}${source ? ` from the ${source}` : ''} ${await response.text()}`)
}

await apply({ hosts: [host], keyspace, paths: [beside('schema.js')] })
const backend = await start('backend.js')
let service = await start('service.js', backend.url, host, keyspace)

console.log('The backend is up.')
await get(service, '/tea')
await get(service, '/unicorn')

console.log('The backend is killed.')
await backend.stop('SIGKILL')
await get(service, '/tea')

console.log('The service is restarted. Nobody has ever asked it for a cup.')
await service.stop('SIGTERM')
service = await start('service.js', backend.url, host, keyspace)
await get(service, '/tea')
await get(service, '/cup')
await service.stop('SIGTERM')
