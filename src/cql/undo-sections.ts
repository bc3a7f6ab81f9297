import type { NotRun } from '../model/source.js'

// The section markers of Pillar and dbmate, of goose and sql-migrate, and of cdeploy and MyBatis.
const UP = /^\s*--\s*(?:up:|migrate:up\b.*|\+(?:goose|migrate) up\b.*)$/i
const DOWN = /^\s*--\s*(?:migrate:down\b.*|\+(?:goose|migrate) down\b.*|\/\/\s*@undo)$/i
const PLAIN_DOWN = /^\s*--\s*down:$/i
const MAY_HAVE_ONE = /down|@undo/i

/** Some tools keep a step and its undoing in one file. Folding both would cancel the step, so the undoing is blanked. */
export function withoutUndoSections(text: string, file: string): { text: string; skipped: NotRun[] } {
  const skipped: NotRun[] = []
  if (!MAY_HAVE_ONE.test(text)) return { text, skipped }
  let section: 'up' | 'down' | undefined
  const lines = text.split(/\r\n?|\n/).map((line, index) => {
    const marker = line.trimEnd()
    if (UP.test(marker)) section = 'up'
    else if (DOWN.test(marker) || (section === 'up' && PLAIN_DOWN.test(marker))) {
      section = 'down'
      skipped.push({ statement: 'Undo section', at: { file, line: index + 1, column: 1 } })
    }
    return section === 'down' ? '' : line
  })
  return { text: lines.join('\n'), skipped }
}
