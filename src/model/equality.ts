import { isDeepStrictEqual } from 'node:util'
import { byName } from '../base/collections.js'
import { withPlainLineEnds } from '../base/text.js'
import type { Capabilities } from './capabilities.js'
import { type DataType, freeze, spellType } from './data-type.js'
import type { Draft } from './draft.js'
import { indexMeets } from './index-identity.js'
import { effectiveOption, sameOption } from './options/options.js'
import { maskMeaning } from './rules/masks.js'
import { restrictionMeaning } from './rules/views.js'
import type { Column, PrimaryKey, SchemaObject, View } from './schema.js'
import { meaningOf, type ValueScope } from './values.js'

/** Inside a user type or a signature, a frozen collection and an unfrozen one are the same bytes. */
export function spellFrozen(type: DataType): string {
  return spellType(freeze(type), JSON.stringify)
}

export function sameMask(a: Column, b: Column, scope: ValueScope): boolean {
  return (a.mask && maskMeaning(a.mask, a.type, scope)) === (b.mask && maskMeaning(b.mask, b.type, scope))
}

export function sameKey(a: PrimaryKey, b: PrimaryKey): boolean {
  return isDeepStrictEqual(keyMeaning(a), keyMeaning(b))
}

/** Whether the two mean the same, options aside. `draft` supplies the types and tables that they name. */
export function sameDefinition(
  wanted: SchemaObject,
  live: SchemaObject,
  draft: Draft,
  capabilities: Capabilities,
): boolean {
  if (wanted.kind === 'index') return live.kind === 'index' && indexMeets(wanted, live, capabilities)
  const scope = { draft, keyspace: wanted.keyspace }
  return isDeepStrictEqual(definitionMeaning(wanted, scope), definitionMeaning(live, scope))
}

export function sameOptions(a: SchemaObject, b: SchemaObject): boolean {
  if (!('options' in a && 'options' in b) || a.kind === 'index') return true
  const names = Object.keys({ ...a.options, ...b.options })
  return names.every((name) => sameOption(name, effectiveOption(a.options, name), effectiveOption(b.options, name)))
}

function keyMeaning({ partitionKey, clustering }: PrimaryKey): unknown {
  return [partitionKey, clustering.map(({ name, order }) => [name, order])]
}

function definitionMeaning(object: SchemaObject, scope: ValueScope): unknown {
  switch (object.kind) {
    case 'type':
      return new Map(object.fields.map(({ name, type }) => [name, spellFrozen(type)]))
    case 'table': {
      const meaning = ({ type, mask, ...column }: Column): unknown => [
        spellType(type),
        !column.static,
        mask && maskMeaning(mask, type, scope),
      ]
      return [
        new Map(object.columns.map((column) => [column.name, meaning(column)])),
        keyMeaning(object),
        !object.compact,
      ]
    }
    case 'view':
      return viewMeaning(object, scope)
    case 'function': {
      const { parameters, returns, calledOnNull, language, body } = object
      return [
        parameters.map(({ name }) => name),
        spellFrozen(returns),
        calledOnNull,
        language,
        withPlainLineEnds(body).trim(),
      ]
    }
    case 'aggregate': {
      const { stateFunction, stateType, finalFunction, initialState } = object
      return [
        stateFunction,
        spellFrozen(stateType),
        finalFunction,
        initialState && meaningOf(initialState, stateType, scope),
      ]
    }
    case 'trigger':
      return object.className
    default:
      return undefined
  }
}

function viewMeaning(view: View, scope: ValueScope): unknown {
  const all = scope.draft.find({ kind: 'table', keyspace: view.keyspace, name: view.table })?.columns ?? []
  const columns = byName(all)
  const where = view.where.map(
    (restriction) => restrictionMeaning(restriction, columns, scope) ?? JSON.stringify(restriction),
  )
  const selected = selectableColumns(view, all)
  return [view.table, selected === '*' ? '*' : new Set(selected), new Set(where), keyMeaning(view)]
}

/** A table may gain a static column after its `SELECT *` view was made. Only a list can declare that view. */
export function selectableColumns(view: View, columns: readonly Column[]): View['columns'] {
  const needsList = view.columns === '*' && columns.some((column) => column.static)
  return needsList ? columns.filter((column) => !column.static).map(({ name }) => name) : view.columns
}
