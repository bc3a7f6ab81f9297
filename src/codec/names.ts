/** `validUntil`, `ValidUntil`, `valid-until` and `VALID_UNTIL` are all `valid_until`. `userIDs` is `user_ids`. */
export function snakeCase(name: string): string {
  return name
    .replace(/(?<=[\p{Ll}\d])(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}(?!s$)\p{Ll})/gu, '_')
    .replace(/[^\p{L}\p{N}_]+/gu, '_')
    .toLowerCase()
}

export function isIdentifier(name: string): boolean {
  return /^[\p{L}_$][\p{L}\p{N}_$]*$/u.test(name)
}

/** The default name of an unnamed codec spells out its whole structure. */
export function shortened(codecName: string): string {
  return codecName.length > 60 ? `${codecName.slice(0, 57)}...` : codecName
}
