import { type DataType, freeze, NATIVE_NAMES, type NativeName, native, tupleOf, vectorOf } from '../model/data-type.js'
import { UNNAMED_KEYSPACE } from '../model/identity.js'
import { RESERVED_FOR_TYPES } from '../model/type-names.js'
import type { Cursor } from './cursor.js'

const NATIVES = new Map<string, DataType>(NATIVE_NAMES.map((name) => [name, native(name)])).set(
  'varchar',
  native('text'),
)

// The server stores a native type by its CQL name, even when it was given by its class.
const NATIVE_CLASSES = new Map<string, NativeName>(
  Object.entries({
    Ascii: 'ascii',
    Long: 'bigint',
    Bytes: 'blob',
    Boolean: 'boolean',
    CounterColumn: 'counter',
    SimpleDate: 'date',
    Decimal: 'decimal',
    Double: 'double',
    Duration: 'duration',
    Float: 'float',
    InetAddress: 'inet',
    Int32: 'int',
    Short: 'smallint',
    UTF8: 'text',
    Time: 'time',
    Timestamp: 'timestamp',
    Date: 'timestamp',
    TimeUUID: 'timeuuid',
    Byte: 'tinyint',
    UUID: 'uuid',
    Integer: 'varint',
  } as const).map(([stem, name]) => [`org.apache.cassandra.db.marshal.${stem}Type`, name]),
)

/** `keyspace` is that of the object being declared: a user type must be in the same one. */
export function readDataType(cursor: Cursor, keyspace: string): DataType {
  if (cursor.seesString()) return customType(cursor.string('a class name'))
  const { keyword } = cursor.peek()
  const nativeType = cursor.peek(1).keyword === '.' ? undefined : NATIVES.get(keyword)
  if (nativeType) {
    cursor.take()
    return nativeType
  }
  if (cursor.peek(1).keyword !== '<') return readUserType(cursor, keyspace)
  return cursor.nested(() => {
    const type = readParameterised(cursor, keyspace)
    cursor.expect('>')
    return type
  })
}

function readParameterised(cursor: Cursor, keyspace: string): DataType {
  const inner = (): DataType => readDataType(cursor, keyspace)
  const token = cursor.peek()
  if (cursor.accept('list', '<')) return { kind: 'list', element: inner(), frozen: false }
  if (cursor.accept('set', '<')) return { kind: 'set', element: inner(), frozen: false }
  if (cursor.accept('tuple', '<')) return tupleOf(cursor.separated(',', inner))
  if (cursor.accept('map', '<')) {
    const key = inner()
    cursor.expect(',')
    return { kind: 'map', key, value: inner(), frozen: false }
  }
  if (cursor.accept('vector', '<')) {
    const element = inner()
    cursor.expect(',')
    if (!/^-?\d{1,9}$/.test(cursor.peek().text)) cursor.expected('the number of dimensions')
    return vectorOf(element, Number(cursor.take().text))
  }
  if (!cursor.accept('frozen', '<')) cursor.expected('list, set, map, tuple, vector or frozen before "<"')
  const type = inner()
  if (type.kind === 'native' || type.kind === 'custom') {
    cursor.fail('invalid-type', 'Only a collection, a tuple or a user type can be frozen.', 'Remove frozen<>.', token)
  }
  return freeze(type)
}

function readUserType(cursor: Cursor, keyspace: string): DataType {
  const token = cursor.peek()
  const qualifier = cursor.peek(1).keyword === '.' ? cursor.name() : undefined
  if (qualifier !== undefined) cursor.take()
  const name = readTypeName(cursor)
  if (qualifier !== undefined && qualifier !== keyspace && keyspace !== UNNAMED_KEYSPACE) {
    const message = `The type ${qualifier}.${name} cannot be used in the keyspace ${keyspace}.`
    cursor.fail('unknown-type', message, `Declare it in ${keyspace} too.`, token)
  }
  return { kind: 'udt', name, frozen: false }
}

export function readTypeName(cursor: Cursor): string {
  const { keyword } = cursor.peek()
  if (RESERVED_FOR_TYPES.has(keyword)) {
    cursor.expected('a type', `Cassandra reserves ${keyword}, so no user type can have that name.`)
  }
  return cursor.name('a type')
}

function customType(written: string): DataType {
  const className = written.replace(/(?<![\w.])\w+Type\b(?!\.)/g, 'org.apache.cassandra.db.marshal.$&')
  const name = NATIVE_CLASSES.get(className)
  return name ? native(name) : { kind: 'custom', className }
}
