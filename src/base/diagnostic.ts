import type { ErrorCode } from './codes/index.js'

/** Lines and columns count from 1. */
export interface SourceLocation {
  readonly file: string
  readonly line: number
  readonly column: number
  /** How many characters to underline. */
  readonly length?: number
}

/** One thing that is wrong, with all that a reader needs to put it right. */
export interface Diagnostic {
  readonly code: ErrorCode
  readonly message: string
  /** What it concerns, as `shop.product`. */
  readonly object?: string
  readonly at?: SourceLocation
  readonly live?: string
  readonly wanted?: string
  /** The way out. */
  readonly fix?: string
}

/** Something worth knowing that stops nothing. */
export interface Note {
  readonly message: string
  readonly object?: string
  readonly at?: SourceLocation
}

export function describeLocation({ file, line, column }: SourceLocation): string {
  return `${file}:${line}:${column}`
}

const BRAND = Symbol.for('cqlform.error')

/** The one error that cqlform throws on purpose. */
export class CqlformError extends Error {
  override readonly name = 'CqlformError'
  readonly [BRAND] = true
  /** The first diagnostic's code. */
  readonly code: ErrorCode
  readonly diagnostics: readonly Diagnostic[]

  constructor(first: Diagnostic, more: readonly Diagnostic[] = [], options?: ErrorOptions) {
    const diagnostics = [first, ...more]
    super(diagnostics.map(summarise).join('\n'), options)
    this.code = first.code
    this.diagnostics = diagnostics
  }
}

/** Use this, not `instanceof`: the command line and a schema module may each hold a copy of the class. */
export function isCqlformError(error: unknown): error is CqlformError {
  return error instanceof Error && BRAND in error
}

export function throwIfAny(diagnostics: readonly Diagnostic[]): void {
  const [first, ...more] = diagnostics
  if (first) throw new CqlformError(first, more)
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}

function summarise({ code, message, at, fix }: Diagnostic): string {
  return `${at ? `${describeLocation(at)}: ` : ''}${message}${fix ? ` ${fix}` : ''} (cqlform explain ${code})`
}
