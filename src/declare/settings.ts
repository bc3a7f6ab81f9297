import * as t from 'io-ts'
import { didYouMean } from '../base/suggest.js'
import type { Options, TextMap } from '../model/schema.js'
import { isDeclaration } from './declaration.js'
import type { Draft } from './draft.js'

type Scalar = string | number | boolean

export type OptionMap = Readonly<Record<string, Scalar>>

/** Options under their CQL names. One that is left out keeps its live value. */
export interface TableOptions {
  readonly additional_write_policy?: string
  readonly allow_auto_snapshot?: boolean
  readonly auto_repair?: OptionMap
  readonly bloom_filter_fp_chance?: number
  readonly caching?: OptionMap
  readonly cdc?: boolean
  readonly comment?: string
  readonly compaction?: OptionMap & { readonly class: string }
  readonly compression?: OptionMap
  readonly crc_check_chance?: number
  readonly default_time_to_live?: number
  readonly gc_grace_seconds?: number
  readonly incremental_backups?: boolean
  readonly max_index_interval?: number
  readonly memtable?: string
  readonly memtable_flush_period_in_ms?: number
  readonly min_index_interval?: number
  readonly read_repair?: 'BLOCKING' | 'NONE'
  readonly speculative_retry?: string
}

export interface InKeyspace {
  /** A name, or what `keyspace()` returned. By default, the one that `--keyspace` or the config names. */
  readonly keyspace?: string | { readonly keyspaceName: string | undefined }
}

export function keyspaceNameOf({ keyspace }: InKeyspace = {}): string | undefined {
  return typeof keyspace === 'string' ? keyspace : keyspace?.keyspaceName
}

/** The draft for a declaration's keyspace, which is declared along with it. */
export function draftFor(draft: Draft, where: InKeyspace | undefined): Draft {
  if (isDeclaration(where?.keyspace)) draft.include(where.keyspace)
  return draft.in(keyspaceNameOf(where))
}

const scalar = t.union([t.string, t.number, t.boolean, t.undefined])
const optionMap = t.record(t.string, scalar, 'an object of strings, numbers and booleans')

/** What settings can be. Each codec's name completes "must be ...". */
export const setting = {
  text: t.refinement(t.string, (text) => text !== '', 'a string that is not empty'),
  flag: t.refinement(t.boolean, () => true, 'true or false'),
  names: t.array(t.string, 'an array of column names'),
  codecs: t.refinement(t.UnknownRecord, (value) => typeof value.validate !== 'function', 'a plain object of codecs'),
  texts: t.record(t.string, t.union([t.string, t.undefined]), 'an object of strings'),
  optionMap,
  options: t.record(t.string, t.union([scalar, optionMap]), 'an object of options under their CQL names'),
  keyspace: t.union([t.string, t.type({ keyspaceName: t.unknown })], 'a name, or what keyspace() returned'),
}

export interface Settings {
  readonly required: t.Props
  readonly optional: t.Props
}

/**
 * Modules are loaded without a type check, so this reports what one would. It returns the settings that are sound,
 * so that their own mistakes can be found in the same run.
 */
export function checkSettings<Given extends object>(
  draft: Draft,
  path: string,
  given: Given,
  { required, optional }: Settings,
): Partial<Given> {
  const known = new Map(Object.entries({ ...required, ...optional }))
  const stated = new Map(Object.entries(t.UnknownRecord.is(given) ? given : {}))
  const fail = (message: string, fix?: string): false => {
    draft.fail({ code: 'invalid-declaration', message, fix })
    return false
  }
  for (const [name, codec] of Object.entries(required))
    if (stated.get(name) === undefined) fail(`${path} needs ${name}: ${codec.name}.`)
  const sound = [...stated].filter(([name, value]) => {
    const codec = known.get(name)
    const hint = (): string => didYouMean(name, known.keys()) ?? `It takes ${[...known.keys()].join(', ')}.`
    if (!codec) return fail(`${path} has no setting ${name}.`, hint())
    return value !== undefined && (codec.is(value) || fail(`${path}: ${name} must be ${codec.name}.`))
  })
  return Object.fromEntries(sound) as Partial<Given>
}

export function checkName(draft: Draft, entry: string, name: unknown): string {
  if (setting.text.is(name)) return name
  draft.fail({ code: 'invalid-declaration', message: `The first argument of ${entry}() must be its name.` })
  return entry
}

export function statedEntries<Value>(object: Readonly<Partial<Record<string, Value>>> = {}): [string, Value][] {
  return Object.entries(object).filter((entry): entry is [string, Value] => entry[1] !== undefined)
}

export function toTextMap(map: OptionMap | undefined): TextMap {
  return Object.fromEntries(statedEntries(map).map(([name, value]) => [name, String(value)]))
}

export function toOptions(options: object | undefined): Options {
  const entries = statedEntries(options as Record<string, Scalar | OptionMap> | undefined)
  return Object.fromEntries(
    entries.map(([name, value]) => [name, typeof value === 'object' ? toTextMap(value) : String(value)]),
  )
}
