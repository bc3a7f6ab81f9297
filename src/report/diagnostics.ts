import { type Diagnostic, describeLocation } from '../base/diagnostic.js'
import { hanging, indent, lines, type Style } from './style.js'

/** Draws the source line of a location. */
export type Framer = (at: NonNullable<Diagnostic['at']>, style: Style) => string | undefined

export function explainCommand(name: string): string {
  return `cqlform explain ${name}`
}

/** The message, after the name of its object if it does not hold that itself. */
export function aboutObject({ message, object }: Pick<Diagnostic, 'message' | 'object'>): string {
  if (!object) return message
  const parts = message.split(object)
  const holdsName = parts.slice(1).some((after, at) => !/^\w/.test(after) && !/\w$/.test(parts[at] ?? ''))
  return holdsName ? message : `${object}: ${message}`
}

export function diagnosticText(error: Diagnostic, style: Style, frame?: Framer): string {
  const { paint } = style
  const code = error.at && frame?.(error.at, style)
  const fact = (label: string, text: string | undefined, colour = paint.dim): string | undefined =>
    text && hanging(style, `  ${label}`.padEnd(10), text, colour)
  return lines([
    hanging(style, 'Error: ', paint.bold(aboutObject(error)), paint.red.bold),
    error.at && `  ${paint.cyan(describeLocation(error.at))}`,
    code && indent(code, 2),
    fact('Live', error.live),
    fact('Wanted', error.wanted),
    fact('Fix', error.fix, paint.green),
    fact('More', paint.dim(explainCommand(error.code))),
  ])
}
