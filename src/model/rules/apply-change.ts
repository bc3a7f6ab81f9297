import { type Either, left, right } from 'fp-ts/lib/Either.js'
import { type Change, type ChangeOfKind, targetOf } from '../change.js'
import type { Draft, Edit } from '../draft.js'
import { keyOf, labelOf, referenceTo } from '../identity.js'
import type { ObjectKind, SchemaObject } from '../schema.js'
import { addColumns, dropColumns, dropCompactStorage, renameColumns, setMask } from './columns.js'
import { drop } from './drops.js'
import { Hearing, type Refusal, type Ruling, type Server } from './hearing.js'
import { createIndex } from './indexes.js'
import { createKeyspace, isSystemKeyspace, setKeyspaceOptions } from './keyspaces.js'
import { createAggregate, createFunction, createTrigger } from './routines.js'
import { createTable, setTableOptions } from './tables.js'
import { addField, createType, renameFields } from './user-types.js'
import { createView } from './views.js'

export interface Accepted extends Edit {
  /** In canonical form, as it should be sent. */
  readonly change: Change
}

/** Kinds that share their names. */
const RIVALS: Partial<Record<ObjectKind, ObjectKind>> = {
  table: 'view',
  view: 'table',
  function: 'aggregate',
  aggregate: 'function',
}

/**
 * Cassandra's rules: what this change does to the schema, or every reason why it cannot be made. They cover what the
 * server refuses, and what it accepts and then breaks on. The draft is not touched.
 */
export function applyChange(draft: Draft, change: Change, server: Server): Either<readonly Refusal[], Accepted> {
  const { keyspace } = targetOf(change)
  const hearing = new Hearing(draft, keyspace, server)
  if (isSystemKeyspace(keyspace)) hearing.refuse('invalid-name', `The keyspace ${keyspace} belongs to the server.`)
  const ruling = judge(hearing, change)
  return hearing.refusals.length > 0 ? left(withoutGuesses(hearing.refusals)) : right({ change, ...ruling })
}

/** An unknown type is most often a misspelt native one, so advice to freeze it would mislead. */
function withoutGuesses(refusals: readonly Refusal[]): Refusal[] {
  const unknown = new Set(refusals.flatMap(({ code, member }) => (code === 'unknown-type' ? [member] : [])))
  return refusals.filter(({ code, member }) => code === 'unknown-type' || member === undefined || !unknown.has(member))
}

function judge(hearing: Hearing, change: Change): Ruling {
  if (change.kind === 'Create') return create(hearing, change)
  if (change.kind === 'Drop') return drop(hearing, change.target)
  if (change.kind === 'SetOptions') {
    const object = hearing.need(change.target)
    if (!object) return {}
    return object.kind === 'keyspace'
      ? setKeyspaceOptions(hearing, object, change)
      : setTableOptions(hearing, object, change)
  }
  if (change.kind === 'AddField' || change.kind === 'RenameFields') {
    const type = hearing.need(change.target)
    if (!type) return {}
    return change.kind === 'AddField' ? addField(hearing, type, change) : renameFields(hearing, type, change)
  }
  const table = hearing.need(change.target)
  if (!table) return {}
  switch (change.kind) {
    case 'AddColumns':
      return addColumns(hearing, table, change)
    case 'DropColumns':
      return dropColumns(hearing, table, change)
    case 'RenameColumns':
      return renameColumns(hearing, table, change)
    case 'SetMask':
      return setMask(hearing, table, change)
    case 'DropCompactStorage':
      return dropCompactStorage(hearing, table)
  }
}

function create(hearing: Hearing, change: ChangeOfKind<'Create'>): Ruling {
  const { keyspace } = hearing
  if (change.object.kind !== 'keyspace') hearing.need({ kind: 'keyspace', keyspace, name: keyspace })
  const existing = hearing.draft.get(keyOf(change.object))
  const object = checkNew(hearing, change.object, change.orReplace ? existing : undefined)
  const rivalKind = RIVALS[object.kind]
  const rival = rivalKind && hearing.draft.find({ ...referenceTo(object), kind: rivalKind })
  const holder = rival ?? (change.orReplace ? undefined : existing)
  if (holder) {
    const message = `There is a ${holder.kind} ${labelOf(holder)} already.`.replace(/ a (?=[ai])/, ' an ')
    hearing.refuse('duplicate-object', message, { obstacles: [keyOf(holder)], forGood: true })
  }
  return { change: { ...change, object }, put: [object] }
}

/** The object in canonical form. */
export function checkNew(hearing: Hearing, object: SchemaObject, replaced?: SchemaObject): SchemaObject {
  switch (object.kind) {
    case 'keyspace':
      return createKeyspace(hearing, object)
    case 'type':
      return createType(hearing, object)
    case 'table':
      return createTable(hearing, object)
    case 'view':
      return createView(hearing, object)
    case 'index':
      return createIndex(hearing, object)
    case 'function':
      return createFunction(hearing, object, replaced?.kind === 'function' ? replaced : undefined)
    case 'aggregate':
      return createAggregate(hearing, object, replaced?.kind === 'aggregate' ? replaced : undefined)
    case 'trigger':
      return createTrigger(hearing, object)
  }
}
