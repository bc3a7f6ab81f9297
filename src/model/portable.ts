import { groupBy } from '../base/collections.js'
import { sortGraph } from '../base/graph.js'
import { needsOf, tableKeyOf } from './dependencies.js'
import { selectableColumns } from './equality.js'
import { find, isInternal, keyOf, schemaOf } from './identity.js'
import { withoutDefaults } from './options/options.js'
import type { ObjectKind, Schema, SchemaObject } from './schema.js'

const TOP_LEVEL: readonly ObjectKind[] = ['keyspace', 'type', 'function', 'aggregate', 'table']

/**
 * A live schema as one would declare it: without cqlform's own tables, default options or what only that server knows.
 * Each object follows what it needs, and a table's indexes, views and triggers follow it.
 */
export function portableSchema(live: Schema): Schema {
  const sorted = sortGraph(new Map([...live].map(([key, object]) => [key, needsOf(object)]))).order
  const objects = sorted.flatMap((key) => live.get(key) ?? []).filter((object) => !isInternal(object))
  const attached = groupBy(objects, tableKeyOf)
  const ordered = TOP_LEVEL.flatMap((kind) => objects.filter((object) => object.kind === kind))
  return schemaOf(
    ordered
      .flatMap((object) => [object, ...(attached.get(keyOf(object)) ?? [])])
      .map((object) => declared(object, live)),
  )
}

function declared(object: SchemaObject, live: Schema): SchemaObject {
  switch (object.kind) {
    case 'keyspace':
      return { ...object, options: withoutDefaults(object.options) }
    case 'table': {
      const { id: _id, dropped: _dropped, ...table } = object
      return { ...table, options: withoutDefaults(table.options) }
    }
    case 'view': {
      const table = find(live, { kind: 'table', keyspace: object.keyspace, name: object.table })
      return {
        ...object,
        columns: selectableColumns(object, table?.columns ?? []),
        options: withoutDefaults(object.options),
      }
    }
    default:
      return object
  }
}
