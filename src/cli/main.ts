import { readFileSync } from 'node:fs'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { Config, type Interfaces, settings } from '@oclif/core'
import { normalizeArgv } from '@oclif/core/help'
import { CqlformError } from '../base/diagnostic.js'
import { didYouMean } from '../base/suggest.js'
import { commands } from './commands/index.js'
import { reportFailure } from './failure.js'
import { CqlformHelp } from './help.js'
import { strayFailure } from './stray-failure.js'

// oclif loads this module to find them.
export { commands }

function loadConfig(): Promise<Config> {
  // Otherwise NODE_ENV=test or development in a user's shell makes oclif look for our TypeScript sources.
  settings.enableAutoTranspile = false
  const oclif: Interfaces.OclifConfiguration = {
    bin: 'cqlform',
    topicSeparator: ' ',
    commands: { strategy: 'explicit', target: './dist/cli/main.cjs', identifier: 'commands' },
    topics: {
      fallback: { description: 'Inspect and steer the fallback cache of running applications.' },
      saga: { description: 'Inspect sagas, and ask running processes to retry, compensate or replay.' },
    },
    helpOptions: { maxWidth: Math.min(process.stdout.columns || 120, 120), flagSortOrder: 'none' },
  }
  const root = fileURLToPath(new URL('../..', import.meta.url))
  const { name, version, description } = JSON.parse(
    readFileSync(join(root, 'package.json'), 'utf8'),
  ) as Interfaces.PJSON
  const pjson = { name, version, description: String(description), oclif }
  return Config.load({ root, pjson, ignoreManifest: true, userPlugins: false, devPlugins: false })
}

/** Runs one command line, and ends the process. */
export async function main(argv: string[]): Promise<never> {
  // A run must not die halfway because whoever read its progress has gone.
  process.stderr.on('error', () => undefined)
  try {
    await Promise.race([loadConfig().then((config) => dispatch(argv, config)), strayFailure()])
  } catch (error) {
    await reportFailure(error, argv)
  }
  // A user's schema module may have left a timer or a socket open, so the process would not end by itself.
  for (const stream of [process.stdout, process.stderr]) await new Promise((done) => stream.write('', done))
  process.exit()
}

const HELP = new Set(['--help', '-h'])

async function dispatch(argv: string[], config: Config): Promise<void> {
  if (argv[0] === '--version' || argv[0] === '-v') return void process.stdout.write(`${config.userAgent}\n`)
  if (argv[0] === 'complete') return config.runCommand('complete', argv.slice(1))
  const words = argv.slice(argv[0] === 'help' ? 1 : 0).filter((word) => !HELP.has(word))
  const [id, ...rest] = words.length > 0 ? normalizeArgv(config, [...words]) : []
  const command = id === undefined ? undefined : config.findCommand(id)
  if (id !== undefined && !command && !config.findTopic(id)) throw unknownCommand(id)
  if (!command || words.length < argv.length) {
    return new CqlformHelp(config, config.pjson.oclif.helpOptions).showHelp(id === undefined ? [] : [id])
  }
  if (command.id === 'dev' && rest[0]?.startsWith('-') === false) throw unknownCommand(`dev:${rest[0]}`)
  // What a user's config, schema or script logs must not land in the middle of our result.
  globalThis.console = new console.Console(process.stderr)
  await config.runCommand(command.id, rest, command)
}

function unknownCommand(id: string): CqlformError {
  if (id.startsWith('-')) {
    return new CqlformError({
      code: 'usage',
      message: 'The command must come before its flags.',
      fix: 'Write, for example, cqlform plan --keyspace shop. See cqlform --help.',
    })
  }
  const [first = '', second] = id.split(':')
  const names = Object.keys(commands)
    .filter((name) => !commands[name]?.hidden)
    .map((name) => name.replace(':', ' '))
  const topics = names.map((name) => name.replace(/ .*/, ''))
  const typed = topics.includes(first) ? `${first} ${second}` : first
  return new CqlformError({
    code: 'usage',
    message: `There is no command "${typed}".`,
    fix: didYouMean(typed, [...names, ...topics]) ?? 'See cqlform --help.',
  })
}
