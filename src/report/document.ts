import type { Diagnostic } from '../base/diagnostic.js'

export const FORMAT_VERSION = 1

export function failureDocument(errors: readonly Diagnostic[]): object {
  return { formatVersion: FORMAT_VERSION, steps: [], errors, blocked: [], kept: [] }
}
