import { isAbsolute, relative, resolve } from 'node:path'
import { CqlformError, type Diagnostic, isCqlformError } from '../base/diagnostic.js'
import { listed } from '../base/text.js'
import { parseCql } from '../cql/parse.js'
import type { Variables } from '../cql/variables.js'
import { targetOf } from '../model/change.js'
import { foldSources } from '../model/fold.js'
import { UNNAMED_KEYSPACE } from '../model/identity.js'
import type { DesiredSchema, Source } from '../model/source.js'
import { findFiles, isModule, readText } from './find-files.js'

export interface LoadOptions {
  /** For names that have none. If the files name exactly one keyspace, that one is the default. */
  readonly keyspace?: string
  /** Values for `${name}`. `${keyspace}` is filled from `keyspace`. */
  readonly variables?: Variables
  readonly cwd?: string
  /** With no server to change, files need not name a keyspace, nor keep to the one given. */
  readonly offline?: boolean
}

/** Reads and folds a project. Mistakes in the files are in the result; it throws only if there is nothing to plan. */
export async function loadSchema(paths: readonly string[], options: LoadOptions = {}): Promise<DesiredSchema> {
  const { keyspace, cwd = process.cwd(), offline } = options
  const show = (path: string): string => {
    const near = relative(cwd, path)
    return near.startsWith('..') || isAbsolute(near) ? path : near
  }
  const found = await Promise.all(paths.map((path) => findFiles(resolve(cwd, path), path)))
  const files = [...new Set(found.flat())]
  const variables = { ...(keyspace && { keyspace }), ...options.variables }
  const readAll = async (fallback: string): Promise<Source[]> => {
    const sources: Source[] = []
    for (const file of files) sources.push(await readSource(file, show, fallback, variables))
    return sources
  }
  let sources = await readAll(keyspace ?? UNNAMED_KEYSPACE)
  const used = keyspacesOf(sources)
  const [only, ...others] = [...used].filter((name) => name !== UNNAMED_KEYSPACE)
  if (used.has(UNNAMED_KEYSPACE) && only !== undefined && others.length === 0) sources = await readAll(only)
  else if (used.has(UNNAMED_KEYSPACE) && (!offline || only !== undefined)) throw noKeyspace(sources)
  if (keyspace && !offline && used.size > 0 && !used.has(keyspace)) {
    const message = `The keyspace given is ${keyspace}, but the files declare everything in ${listed([...used])}.`
    throw new CqlformError({
      code: 'keyspace-mismatch',
      message,
      fix: 'Leave out --keyspace, or write ${keyspace} in the files.',
    })
  }
  if (sources.every(({ statements, errors }) => statements.length + errors.length === 0)) {
    const message =
      paths.length > 0 ? `${listed(paths)} declares no type, table or keyspace.` : 'No schema path was given.'
    throw new CqlformError({ code: 'empty-schema', message })
  }
  return foldSources(sources)
}

function keyspacesOf(sources: readonly Source[]): Set<string> {
  return new Set(sources.flatMap(({ statements }) => statements.map(({ change }) => targetOf(change).keyspace)))
}

function noKeyspace(sources: readonly Source[]): CqlformError {
  const first = sources
    .flatMap(({ statements }) => statements)
    .find(({ change }) => targetOf(change).keyspace === UNNAMED_KEYSPACE)
  const what = first ? targetOf(first.change).name : 'this'
  return new CqlformError({
    code: 'no-keyspace',
    message: `Nothing says which keyspace ${what} is in.`,
    at: first?.at,
    fix: 'Pass --keyspace NAME.',
  })
}

/** A file that cannot be read is one more error, so that the others are still checked. */
async function readSource(
  path: string,
  show: (path: string) => string,
  keyspace: string,
  variables: Variables,
): Promise<Source> {
  const unreadable = (errors: readonly Diagnostic[]): Source => ({
    statements: [],
    errors,
    broken: [],
    notes: [],
    notRun: [],
  })
  const file = show(path)
  try {
    if (!isModule(path)) return parseCql(await readText(path, file), { file, keyspace, variables })
    const { loadModule } = await import('./load-module.js')
    return await loadModule(path, { keyspace, show })
  } catch (error) {
    if (isCqlformError(error)) return unreadable(error.diagnostics)
    throw error
  }
}
