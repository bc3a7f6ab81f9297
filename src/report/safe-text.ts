// Controls but tab and line feed, and the marks that reverse the direction of text.
const UNSAFE = /(?![\t\n])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu

function escaped(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
}

/** The text with anything that would steer a terminal spelt out, as `\u001b`. */
export function visible(text: string): string {
  return text.replaceAll('\r\n', '\n').replace(UNSAFE, escaped)
}

/** A copy of plain data in which every string, keys included, is `visible`. */
export function allVisible<Value>(value: Value): Value {
  if (typeof value === 'string') return visible(value) as Value
  if (Array.isArray(value)) return value.map(allVisible) as Value
  if (typeof value !== 'object' || value === null || Object.getPrototypeOf(value) !== Object.prototype) return value
  return Object.fromEntries(Object.entries(value).map(([key, each]) => [visible(key), allVisible(each)])) as Value
}

/** CI runners obey `::name::` at the start of a line of any output, and `##[name]` anywhere in one. */
export function withoutWorkflowCommands(text: string): string {
  return text.replace(/(?<=^[^\S\n]*):(?=:)|(?<=##(?:vso)?)\[/gm, escaped)
}

/** JSON that is safe to print, and still parses to the same value. A bigint becomes a string. */
export function printJson(document: unknown): string {
  const json = JSON.stringify(document, (_, value: unknown) => (typeof value === 'bigint' ? String(value) : value), 2)
  return withoutWorkflowCommands(json.replace(UNSAFE, escaped))
}
