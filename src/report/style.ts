import { stripVTControlCharacters } from 'node:util'
import { Chalk, type ChalkInstance } from 'chalk'
import wrapAnsi from 'wrap-ansi'

/** How text should look where it is going. */
export interface Style {
  readonly paint: ChalkInstance
  /** Prose is wrapped to this many columns. A pipe has no width, so that each message stays one line for grep. */
  readonly width?: number
}

export function styleOf({ colour, width }: { colour: boolean; width?: number }): Style {
  return { paint: new Chalk({ level: colour ? 1 : 0 }), width }
}

const NARROWEST = 20

/** The text after a lead such as `  Fix: `, wrapped, with its further lines under its first. */
export function hanging(style: Style, lead: string, text: string, paintLead = (plain: string) => plain): string {
  const room = Math.max(NARROWEST, (style.width ?? Infinity) - lead.length)
  const lines = text.split('\n').map((line) => (line.length > room ? wrapAnsi(line, room) : line))
  return paintLead(lead) + lines.join('\n').replaceAll('\n', `\n${' '.repeat(lead.length)}`)
}

export function indent(text: string, spaces: number): string {
  return text.replace(/^(?=.)/gm, ' '.repeat(spaces))
}

type Part = string | false | undefined

export function lines(parts: readonly Part[]): string {
  return parts.filter(Boolean).join('\n')
}

export function paragraphs(parts: readonly Part[]): string {
  return parts.filter(Boolean).join('\n\n')
}

/** Aligned columns under a heading or, if they do not fit, a block for each row. Only the last may be painted. */
export function columns(style: Style, heading: readonly string[], rows: readonly (readonly string[])[]): string {
  const widths = heading.map((title, at) =>
    rows.reduce((most, row) => Math.max(most, row[at]?.length ?? 0), title.length),
  )
  const align = (row: readonly string[]): string =>
    row
      .map((cell, at) => (at < heading.length - 1 ? cell.padEnd(widths[at] ?? 0) : cell))
      .join('  ')
      .trimEnd()
  const aligned = rows.map(align)
  if (aligned.every((row) => stripVTControlCharacters(row).length <= (style.width ?? Infinity))) {
    return lines([style.paint.dim(align(heading)), ...aligned])
  }
  const stack = (row: readonly string[]): string =>
    lines(heading.map((title, at) => row[at] && hanging(style, `${title}: `, row[at], style.paint.dim)))
  return paragraphs(rows.map(stack))
}
