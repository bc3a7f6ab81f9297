import { byName, repeated } from '../../base/collections.js'
import { listed } from '../../base/text.js'
import type { ChangeOfKind } from '../change.js'
import { isNative, isUnfrozen, spellType } from '../data-type.js'
import { keyOf, labelOf } from '../identity.js'
import type { Field, SchemaObject, UserType } from '../schema.js'
import type { Term } from '../term.js'
import { RESERVED_FOR_TYPES } from '../type-names.js'
import { holdsDuration, typesReachedBy, usesOfType } from '../type-uses.js'
import { termsWithin } from '../values.js'
import { checkDataType } from './data-types.js'
import type { Hearing, Refusal, Ruling } from './hearing.js'

export function createType(hearing: Hearing, type: UserType): UserType {
  if (type.fields.length === 0) hearing.refuse('invalid-type', 'A type needs at least one field.')
  if (RESERVED_FOR_TYPES.has(type.name)) {
    const message = `The server would accept a type named ${type.name}, store the name without quotes, and not start again.`
    hearing.refuse('breaks-server', message, { fix: 'Choose another name.' })
  }
  for (const field of type.fields) checkField(hearing, field)
  checkNames(hearing, type.fields)
  hearing.needAtMost('fields_per_udt_fail_threshold', type.fields.length)
  return type
}

function checkField(hearing: Hearing, { name: member, type }: Field): void {
  checkDataType(hearing, type, member)
  if (isNative(type, 'counter'))
    hearing.refuse('invalid-type', `${member} is a counter, which a type cannot hold.`, { member })
  if (type.kind === 'udt' && !type.frozen) {
    const fix = `Write frozen<${spellType(type)}>.`
    hearing.refuse('invalid-type', `${member} is a user type inside a user type, so it must be frozen.`, {
      member,
      fix,
    })
  }
}

function checkNames(hearing: Hearing, fields: readonly Field[]): void {
  for (const member of repeated(fields.map(({ name }) => name))) {
    hearing.refuse('duplicate-member', `The type has two fields named ${member}.`, { member })
  }
}

const labels = (objects: readonly SchemaObject[]): string => listed(objects.map(labelOf))

export function addField(hearing: Hearing, type: UserType, { field }: ChangeOfKind<'AddField'>): Ruling {
  const { draft, keyspace } = hearing
  const member = field.name
  const fields = [...type.fields, field]
  checkField(hearing, field)
  if (type.fields.some(({ name }) => name === member)) checkNames(hearing, fields)
  hearing.needAtMost('fields_per_udt_fail_threshold', fields.length)
  if (typesReachedBy(draft, keyspace, field.type).some((each) => each.kind === 'udt' && each.name === type.name)) {
    hearing.refuse('dependency-cycle', `With ${member}, the type would contain itself.`, { member })
  }
  const { partitionKeys, clusteringKeys, indexes } = usesOfType(draft, type)
  const inTheWay = (objects: readonly SchemaObject[]): Partial<Refusal> => ({
    member,
    obstacles: objects.map(keyOf),
    forGood: true,
  })
  if (partitionKeys.length > 0) {
    const message = `The type cannot gain ${member}, because it is inside the partition key of ${labels(partitionKeys)}.`
    const fix = 'Put the new value in a column of its own, or declare a new type and a new table.'
    hearing.refuse('type-in-partition-key', message, { ...inTheWay(partitionKeys), fix })
  }
  if (indexes.length > 0 && !hearing.isImagined) {
    const message = `The type cannot gain ${member}, because ${labels(indexes)} would stop finding the rows that hold it now.`
    const fix = 'Put the new value in a column of its own, or stop declaring the index and pass --prune.'
    hearing.refuse('type-in-index', message, { ...inTheWay(indexes), fix })
  }
  // The server accepts the next two, and then holds a schema that it would refuse to create.
  if (clusteringKeys.length > 0 && holdsDuration(draft, keyspace, field.type)) {
    const message = `${member} holds a duration, but the type is inside the clustering key of ${labels(clusteringKeys)}.`
    hearing.refuse('invalid-key', message, { ...inTheWay(clusteringKeys), fix: 'Store it as a number.' })
  }
  const usesItUnfrozen = ({ type: used }: Field): boolean =>
    used.kind === 'udt' && used.name === type.name && !used.frozen
  const unfrozenIn = isUnfrozen(field.type)
    ? draft.dependants(keyOf(type), 'table').filter(({ columns }) => columns.some(usesItUnfrozen))
    : []
  if (unfrozenIn.length > 0) {
    const message = `${member} is an unfrozen collection, but the type is used unfrozen in ${labels(unfrozenIn)}.`
    hearing.refuse('invalid-type', message, { ...inTheWay(unfrozenIn), fix: `Write frozen<${spellType(field.type)}>.` })
  }
  return { put: [{ ...type, fields }] }
}

export function renameFields(hearing: Hearing, type: UserType, { renames }: ChangeOfKind<'RenameFields'>): Ruling {
  const existing = byName(type.fields)
  for (const { from } of renames) hearing.needMember(type, existing, from)
  const newNames = new Map(renames.map(({ from, to }) => [from, to]))
  const fields = type.fields.map((field) => ({ ...field, name: newNames.get(field.name) ?? field.name }))
  checkNames(hearing, fields)
  const { aggregates, tables } = usesOfType(hearing.draft, type)
  if (aggregates.length > 0) {
    const message = `Its fields cannot be renamed while the INITCOND of ${labels(aggregates)} holds the type.`
    hearing.refuse('still-in-use', message, { obstacles: aggregates.map(keyOf) })
  }
  // A view's WHERE is stored as text, which a rename does not rewrite.
  const namesOldField = (term: Term): boolean =>
    term.kind === 'record' && term.fields.some(([name]) => newNames.has(name))
  const views = tables
    .flatMap((table) => hearing.draft.dependants(keyOf(table), 'view'))
    .filter(({ where }) => where.some(({ value }) => termsWithin(value).some(namesOldField)))
  if (views.length > 0) {
    hearing.refuse('still-in-use', `The WHERE of ${labels(views)} names a field that would be renamed.`, {
      obstacles: views.map(keyOf),
    })
  }
  return { put: [{ ...type, fields }] }
}
