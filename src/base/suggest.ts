import { distance } from 'fastest-levenshtein'

/** `Did you mean x?`, if one of the names is close to what was typed. */
export function didYouMean(typed: string, names: Iterable<string>): string | undefined {
  const word = typed.toLowerCase()
  let best: string | undefined
  let least = Math.max(2, Math.floor(word.length / 3)) + 1
  for (const name of names) {
    const lower = name.toLowerCase()
    const edits = word.length > 3 && lower.startsWith(word) ? 1 : distance(word, lower)
    if (edits < least) [best, least] = [name, edits]
  }
  return best && `Did you mean ${best}?`
}
