import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { inject } from 'vitest'

/** Asks the run's global set-up for something that it makes once. */
export async function madeOnce(name: string): Promise<string> {
  const response = await fetch(`${inject('run').url}/${name}`)
  const { value, error } = (await response.json()) as { value: string; error?: string }
  if (error) throw new Error(error)
  return value
}

/** A folder outside the checkout that holds these files, and is deleted after the run. */
export function tempFolder(files: Record<string, string | Uint8Array> = {}): string {
  const folder = mkdtempSync(join(inject('run').directory, 'folder-'))
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true })
    writeFileSync(join(folder, name), content)
  }
  return folder
}
