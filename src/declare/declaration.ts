import { fileURLToPath } from 'node:url'
import type { SourceLocation } from '../base/diagnostic.js'
import type { Draft } from './draft.js'

/** Registered, since the command line and a schema module may each hold a copy of cqlform. */
export const DECLARATION: unique symbol = Symbol.for('cqlform.declaration')

/** Something that a schema module exports to make it part of the desired schema. */
export interface Declaration {
  readonly [DECLARATION]: {
    readonly at: SourceLocation | undefined
    readonly build: (draft: Draft) => void
  }
}

/** `entry` is the function that the user called: the place of that call is recorded. `build` runs only when read. */
export function declaration(entry: (...args: never[]) => unknown, build: (draft: Draft) => void): Declaration {
  const trace: { stack?: string } = {}
  const { stackTraceLimit } = Error
  Error.stackTraceLimit = 1
  Error.captureStackTrace(trace, entry)
  Error.stackTraceLimit = stackTraceLimit
  return { [DECLARATION]: { at: framesOf(trace.stack)[0], build } }
}

export function isDeclaration(value: unknown): value is Declaration {
  return typeof value === 'object' && value !== null && DECLARATION in value
}

/** The places in files that a stack trace names, innermost first. */
export function framesOf(stack: unknown): SourceLocation[] {
  const frames = String(stack).matchAll(/^ +at (?:async )?(?:[^(/\\\n]*\()?((?:file:|\/|\w:\\).*):(\d+):(\d+)\)?$/gm)
  return Array.from(frames, ([, file = '', line, column]) => ({
    file: file.startsWith('file:') ? fileURLToPath(file) : file,
    line: Number(line),
    column: Number(column),
  }))
}
