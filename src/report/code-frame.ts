import { codeFrameColumns } from '@babel/code-frame'
import type { SourceLocation } from '../base/diagnostic.js'
import { visible } from './safe-text.js'
import type { Style } from './style.js'

/** A file's lines, if it can be read. */
export type SourceLines = (file: string) => readonly string[] | undefined

const LONGEST_LINE = 160
const GUTTER = 12
const MAY_HOLD_A_SECRET = /(?:password|passphrase|secret)\w*\s*(?:[=:]\s*)?['"`$]/i

/** The line of a location, with the place underlined. */
export function codeFrame(at: SourceLocation, source: SourceLines, { paint, width }: Style): string | undefined {
  const text = source(at.file)?.[at.line - 1]
  if (text === undefined || MAY_HOLD_A_SECRET.test(text)) return undefined
  // A generated file may be one enormous line: show the part around the place.
  const room = Math.max(30, (width ?? LONGEST_LINE) - GUTTER)
  const from = text.length > room ? Math.max(0, Math.min(at.column - 1 - Math.floor(room / 3), text.length - room)) : 0
  const before = `${from > 0 ? '…' : ''}${visible(text.slice(from, at.column - 1))}`
  const rest = visible(text.slice(at.column - 1, from + room))
  const end = before.length + Math.max(1, Math.min(at.length ?? 1, rest.length))
  const frame = codeFrameColumns(
    `${before}${rest}${from + room < text.length ? '…' : ''}`,
    { start: { line: 1, column: before.length + 1 }, end: { line: 1, column: end + 1 } },
    { highlightCode: false },
  )
  // It was given one line, so that the cost does not grow with the file. Put the true number in its gutter.
  const [code = '', marks = ''] = frame.split('\n').map((line) => line.slice(line.indexOf('|') + 1))
  const number = String(at.line)
  return `${paint.dim(`${number} |`)}${code}\n${paint.dim(`${' '.repeat(number.length)} |`)}${paint.red.bold(marks)}`
}
