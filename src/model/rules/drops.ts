import { reachable } from '../../base/graph.js'
import { listed } from '../../base/text.js'
import { keyOf, labelOf, type Reference } from '../identity.js'
import type { SchemaObject } from '../schema.js'
import type { Hearing, Ruling } from './hearing.js'

export function drop(hearing: Hearing, target: Reference): Ruling {
  const object = findToDrop(hearing, target)
  if (!object) return {}
  const { draft } = hearing
  const key = keyOf(object)
  if (object.kind === 'keyspace') {
    const contents = reachable([key], (each) =>
      draft.dependants(each).flatMap((user) => (user.keyspace === object.name ? [keyOf(user)] : [])),
    )
    return { remove: [...contents] }
  }
  if (object.kind === 'table') hearing.needFeature('dropTables')
  const dependants = draft.dependants(key)
  // Indexes and triggers go with their table.
  const users = dependants.filter(({ kind }) => kind !== 'index' && kind !== 'trigger')
  if (users.length > 0) {
    const message = `The ${object.kind} cannot be dropped while it is used by ${listed(users.map(labelOf))}.`
    hearing.refuse('still-in-use', message, { obstacles: users.map(keyOf) })
  }
  return { remove: [key, ...dependants.map(keyOf)] }
}

function findToDrop(hearing: Hearing, target: Reference): SchemaObject | undefined {
  const routines = ['function', 'aggregate'] as const
  const isByName = routines.some((kind) => kind === target.kind) && !target.argumentTypes
  const namesakes = isByName ? routines.flatMap((kind) => hearing.draft.overloads({ ...target, kind })) : []
  if (namesakes.length > 1) {
    hearing.refuse('invalid-function', `${labelOf(target)} has several signatures.`, {
      fix: 'Give the argument types of the one to drop.',
    })
  }
  return namesakes.find(({ kind }) => kind === target.kind) ?? hearing.need(target)
}
