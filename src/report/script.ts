import type { PlanDocument } from './document.js'
import { visible } from './safe-text.js'
import { lines, paragraphs } from './style.js'

/** The statements in the order to run them, exactly as they would be sent. After a run, those that were applied. */
export function planScript({ steps, scripts }: PlanDocument): string {
  const comment = (text: string): string => visible(text).replace(/^/gm, '-- ')
  return paragraphs([
    ...steps
      .filter(({ status }) => status === undefined || status === 'applied')
      .map(({ risks, cql }) =>
        lines([...risks.map((risk) => comment(`Hazard ${risk.name}: ${risk.message}`)), `${cql};`]),
      ),
    lines(scripts.map(({ kind, name }) => comment(`Not shown here: the ${kind} ${name}`))),
  ])
}
