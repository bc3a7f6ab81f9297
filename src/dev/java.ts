import { execFile } from 'node:child_process'
import { existsSync } from 'node:fs'
import { readdir } from 'node:fs/promises'
import { join } from 'node:path'
import { promisify } from 'node:util'
import { CqlformError } from '../base/diagnostic.js'
import { listed } from '../base/text.js'
import { RELEASES, type ServerVersion } from './releases.js'

/** The `java` command that can run this Cassandra. */
export async function findJava(version: ServerVersion): Promise<string> {
  const supported: readonly number[] = RELEASES[version].java
  const others = new Set<string>()
  for (const command of await candidates(supported)) {
    const major = await majorVersionOf(command)
    if (major === undefined) continue
    if (supported.includes(major)) return command
    others.add(String(major))
  }
  const [best] = supported
  const found = others.size > 0 ? `this machine has only Java ${listed([...others])}` : 'no Java was found'
  throw new CqlformError({
    code: 'java-missing',
    message: `Cassandra ${version} runs on Java ${supported.join(' or ')}, but ${found}.`,
    fix: `Install JDK ${best} (Temurin ${best}, or your system's openjdk-${best} package). If it is installed, set CQLFORM_JAVA${best}_HOME to its folder.`,
  })
}

async function candidates(majors: readonly number[]): Promise<string[]> {
  const named = [...majors.map((major) => process.env[`CQLFORM_JAVA${major}_HOME`]), process.env.JAVA_HOME]
  const installed = [
    ...(await foldersIn('/usr/lib/jvm')),
    ...(await foldersIn('/Library/Java/JavaVirtualMachines')).map((bundle) => join(bundle, 'Contents', 'Home')),
  ]
  const javaIn = (home: string | undefined): string[] => (home ? [join(home, 'bin', 'java')] : [])
  return [...named.flatMap(javaIn), 'java', ...installed.flatMap(javaIn)]
}

async function foldersIn(parent: string): Promise<string[]> {
  const names = await readdir(parent).catch(() => [])
  return names.map((name) => join(parent, name))
}

async function majorVersionOf(command: string): Promise<number | undefined> {
  if (command !== 'java' && !existsSync(command)) return undefined
  const { stderr } = await promisify(execFile)(command, ['-version']).catch(() => ({ stderr: '' }))
  // Java 8 calls itself 1.8.
  const major = /version "(?:1\.)?(\d+)/.exec(stderr)?.[1]
  return major === undefined ? undefined : Number(major)
}
