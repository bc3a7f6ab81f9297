import { createRequire } from 'node:module'
import { dirname } from 'node:path'
import { pathToFileURL } from 'node:url'
import type * as t from 'io-ts'
import { notingCallers } from '../declare/declaration.js'

const PLACED = ['type', 'interface', 'partial', 'strict', 'union', 'intersection'] as const

export interface OwnModules {
  /** By import name. */
  readonly virtualModules: Record<string, unknown>
  /** The folder of a package, for the modules inside it. */
  readonly alias: Record<string, string>
}

function folderOf(name: string, from: string | URL): string | undefined {
  try {
    return dirname(createRequire(from).resolve(`${name}/package.json`))
  } catch {
    return undefined
  }
}

/**
 * Our copies of what a user's module imports. They serve when its folder has none, as with a global install, and when
 * it has the very same, which saves loading that again. Another installation is left to stand: the application runs it.
 */
export async function ownModulesFor(file: string): Promise<OwnModules> {
  const own: OwnModules = { virtualModules: {}, alias: {} }
  const lend = (name: string): boolean => {
    const [ours, theirs] = [folderOf(name, import.meta.url), folderOf(name, pathToFileURL(file))]
    if (ours && !theirs) own.alias[name] = ours
    return theirs === undefined || theirs === ours
  }
  lend('fp-ts')
  const ioTs = lend('io-ts') ? await import('io-ts') : (createRequire(file)('io-ts') as typeof t)
  // A plan can then point at the line of a type or a field, and not only at the table that uses it.
  const noting = PLACED.map((name) => [name, notingCallers(ioTs[name])])
  own.virtualModules['io-ts'] = { ...ioTs, ...Object.fromEntries(noting) }
  if (lend('cqlform')) {
    own.virtualModules.cqlform = await import('../index.js')
    own.virtualModules['cqlform/fallback'] = await import('../fallback/index.js')
    own.virtualModules['cqlform/saga'] = await import('../saga/index.js')
  }
  return own
}
