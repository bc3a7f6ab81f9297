import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/** Outside any project, so that all projects share it. Deleting it loses only the data of `cqlform dev`. */
export function cacheDirectory(): string {
  const { CQLFORM_CACHE_DIR, XDG_CACHE_HOME } = process.env
  return resolve(CQLFORM_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'cqlform'))
}
