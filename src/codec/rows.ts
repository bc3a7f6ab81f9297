import type * as t from 'io-ts'
import { byName } from '../base/collections.js'
import { CqlformError, throwIfAny } from '../base/diagnostic.js'
import { isCollection, isUnfrozen } from '../model/data-type.js'
import { find, labelOf } from '../model/identity.js'
import type { Schema, Table } from '../model/schema.js'
import { Catalog } from './catalog.js'
import { SIZE_BYTES } from './cells.js'
import { type LiveFields, missingFrom } from './layout.js'
import { isOptional, type Member } from './shape.js'
import { propertyOf, setProperty } from './values.js'
import { compileCodec } from './wire.js'

export interface ColumnMember extends Member {
  readonly codec: t.Any
}

export interface RowCodec {
  /** The bytes of some of a row's properties, in the order given. */
  readonly encode: (row: object, properties: readonly string[]) => (Buffer | null)[]
  /** Takes a row whose columns were selected as blobs, under their own names. */
  readonly decode: (row: object) => Record<string, unknown>
}

/** Throws `type-not-migrated` if the live table or its types lack something. */
export function compileRows(members: readonly ColumnMember[], live: Table, schema: Schema): RowCodec {
  const catalog = new Catalog()
  const wanted = members.map(({ name, shape }) => ({ name, type: catalog.typeOf(shape, name, []) }))
  throwIfAny(missingFrom(live.columns, wanted, `The table ${labelOf(live)}`))
  const liveFields: LiveFields = (name) => find(schema, { kind: 'type', keyspace: live.keyspace, name })?.fields
  const liveColumns = byName(live.columns)
  const hashed = hashedColumns(live, schema)
  const columns = members.map(({ property, name, codec, shape }) => {
    const type = liveColumns.get(name)?.type
    // An unfrozen value with no cells reads as null.
    const isEmptyWhenNull = type && isUnfrozen(type) && !isOptional(shape)
    const whenNull = isEmptyWhenNull ? Buffer.alloc(isCollection(type) ? SIZE_BYTES : 0) : null
    const wire = compileCodec(codec, liveFields, { path: `${live.name}.${property}`, padded: hashed.has(name) })
    return { property, name, whenNull, ...wire }
  })
  const byProperty = new Map(columns.map((column) => [column.property, column]))
  return {
    encode: (row, properties) =>
      properties.map((property) => {
        const column = byProperty.get(property)
        if (!column)
          throw new CqlformError({ code: 'value-refused', message: `${live.name} has no column ${property}.` })
        return column.encode(propertyOf(row as Record<string, unknown>, property))
      }),
    decode(row) {
      const decoded: Record<string, unknown> = {}
      for (const { property, name, whenNull, decode } of columns) {
        const cell = (row as Record<string, unknown>)[name]
        if (cell !== null && !Buffer.isBuffer(cell)) {
          const message = `The row does not hold ${live.name}.${name} as bytes.`
          throw new CqlformError({
            code: 'value-unreadable',
            message,
            fix: 'Read it with the select that bindTable gives.',
          })
        }
        const value: unknown = decode(cell ?? whenNull)
        if (value !== undefined) setProperty(decoded, property, value)
      }
      return decoded
    },
  }
}

/** The columns that the server looks up by their exact bytes. */
function hashedColumns(table: Table, schema: Schema): Set<string> {
  const derived = [...schema.values()].flatMap((object) => {
    if (!('table' in object) || object.table !== table.name || object.keyspace !== table.keyspace) return []
    if (object.kind === 'index') return object.targets.map(({ column }) => column)
    return object.kind === 'view' ? object.partitionKey : []
  })
  return new Set([...table.partitionKey, ...derived])
}
