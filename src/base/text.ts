import { distance } from 'fastest-levenshtein'

export function plural(count: number, noun: string, nouns = `${noun}s`): string {
  return `${count.toLocaleString('en')} ${count === 1 ? noun : nouns}`
}

/** The candidate that `typed` is most likely a slip for. */
function closest(typed: string, candidates: Iterable<string>): string | undefined {
  let best: string | undefined
  let least = Math.min(3, typed.length / 3 + 0.5)
  for (const candidate of candidates) {
    const edits = distance(typed.toLowerCase(), candidate.toLowerCase())
    if (edits < least) [best, least] = [candidate, edits]
  }
  return best
}

export function didYouMean(typed: string, candidates: Iterable<string>): string | undefined {
  const likely = closest(typed, candidates)
  return likely && `Did you mean ${likely}?`
}

/** `a, b and c`, cut short after `most` items. */
export function listed(items: readonly string[], most = 8): string {
  const shown = items.length > most ? [...items.slice(0, most), `${items.length - most} more`] : items
  return shown.length > 1 ? `${shown.slice(0, -1).join(', ')} and ${shown.at(-1)}` : shown.join('')
}
