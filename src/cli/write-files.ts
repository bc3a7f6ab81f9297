import { existsSync } from 'node:fs'
import { mkdir, writeFile } from 'node:fs/promises'
import { dirname, join } from 'node:path'
import { throwIfAny } from '../base/diagnostic.js'

/** Writes all of the files or, if one is in the way, none. Gives their paths. */
export async function writeFiles(
  folder: string,
  files: readonly { name: string; text: string }[],
  { overwrite = false, fix }: { overwrite?: boolean; fix: string },
): Promise<string[]> {
  const paths = files.map(({ name }) => join(folder, name))
  if (!overwrite) refuseExisting(paths, fix)
  for (const { name, text } of files) {
    await mkdir(dirname(join(folder, name)), { recursive: true })
    await writeFile(join(folder, name), text, { flag: overwrite ? 'w' : 'wx' })
  }
  return paths
}

export function refuseExisting(paths: readonly string[], fix: string): void {
  throwIfAny(paths.filter(existsSync).map((path) => ({ code: 'file-exists', message: `${path} already exists, so nothing was written.`, fix })))
}
