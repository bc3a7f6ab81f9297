import { homedir } from 'node:os'
import { join, resolve } from 'node:path'

/** Each release line that can be started, with the Java versions that it runs on, the preferred one first. */
export const RELEASES = {
  '5.0': { exact: '5.0.9', java: [17, 11] },
  '4.1': { exact: '4.1.10', java: [11] },
} as const

export type ServerVersion = keyof typeof RELEASES

export const SERVER_VERSIONS = Object.keys(RELEASES) as readonly ServerVersion[]

/** Where jars and the data of `cqlform dev` live: outside any project, so that all projects share one download. */
export function cacheDirectory(): string {
  const { CQLFORM_CACHE_DIR, XDG_CACHE_HOME } = process.env
  return resolve(CQLFORM_CACHE_DIR || join(XDG_CACHE_HOME || join(homedir(), '.cache'), 'cqlform'))
}
