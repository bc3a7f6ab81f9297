import { stripVTControlCharacters } from 'node:util'
import { Errors } from '@oclif/core'
import { type Diagnostic, isCqlformError, messageOf } from '../base/diagnostic.js'
import { didYouMean } from '../base/suggest.js'
import { failureDocument } from '../report/document.js'
import { visible } from '../report/safe-text.js'
import { writeText } from './terminal.js'

/** What a usage error should point to. */
export interface Usage {
  readonly command: string
  readonly flags: readonly string[]
}

/** Reports what was thrown, in the format that the arguments ask for, even if they could not be parsed. */
export async function reportFailure(error: unknown, argv: readonly string[], usage?: Usage): Promise<void> {
  const errors = isCqlformError(error) ? error.diagnostics : [diagnosticOf(error, usage)]
  const format = formatAskedFor(argv)
  if (process.env.CQLFORM_DEBUG && error instanceof Error) writeText(process.stderr, visible(String(error.stack)))
  const { printErrors, printPlan } = await import('./plan-output.js')
  if (format === 'json' || format === 'markdown' || format === 'github')
    await printPlan(failureDocument(errors), format)
  else await printErrors({ errors })
}

export function formatAskedFor(argv: readonly string[]): string | undefined {
  if (argv.includes('--json')) return 'json'
  return /(?:^|\n)--format[=\n](\w+)/.exec(argv.join('\n'))?.[1]
}

function diagnosticOf(error: unknown, usage: Usage | undefined): Diagnostic {
  if (error instanceof Errors.CLIError) return usageDiagnostic(error, usage)
  if (error instanceof Error && 'syscall' in error && 'path' in error) {
    return { code: 'file-error', message: error.message }
  }
  return {
    code: 'unexpected-error',
    message: messageOf(error),
    fix: 'Run the command again with CQLFORM_DEBUG=1 to see where it came from.',
  }
}

function usageDiagnostic(error: Error & { flags?: string[] }, usage: Usage | undefined): Diagnostic {
  const help = `See ${usage?.command ?? 'cqlform'} --help.`
  // What follows the = of an unknown flag may be a password.
  const unknown = error.flags?.[0]?.split('=')[0]
  if (unknown === undefined) {
    const message = error.message.replace(/^The following errors? occurred:\s+|\s*See more help with --help/g, '')
    return {
      code: 'usage',
      message: stripVTControlCharacters(message).replace(/(?<=required flag )/g, '--'),
      fix: help,
    }
  }
  const suggestion = /^--?pass(word)?$/.test(unknown)
    ? 'Other users can read a command line: set CQLFORM_PASSWORD, or pass --password-file.'
    : didYouMean(unknown, usage?.flags.map((name) => `--${name}`) ?? [])
  return { code: 'usage', message: `There is no flag ${unknown}.`, fix: suggestion ?? help }
}
