import { defaultIndexName } from '../model/index-identity.js'
import type { Index, IndexTarget } from '../model/schema.js'
import type { Cursor } from './cursor.js'
import { readTextMap } from './parse-options.js'
import type { StatementReader } from './statement-reader.js'

const PARTS = ['values', 'keys', 'entries', 'full'] as const

export function readIndex(reader: StatementReader, isCustom: boolean): Index {
  const cursor: Cursor = reader.cursor
  const nameToken = cursor.peek()
  const isNameQualified = cursor.peek(1).keyword === '.'
  const written = cursor.sees('on') ? undefined : reader.about('index', cursor.qualifiedName('an index name'))
  cursor.expect('on')
  const isTableQualified = cursor.peek(1).keyword === '.'
  const table = cursor.qualifiedName('a table name')
  const keyspace = written && isNameQualified ? written.keyspace : table.keyspace
  if (isTableQualified && keyspace !== table.keyspace) {
    cursor.fail('invalid-index', 'An index must be in the keyspace of its table.', undefined, nameToken)
  }
  if (written) reader.about('index', { keyspace, name: written.name })
  const targets = cursor.enclosed('(', ')', () => readIndexTarget(cursor))
  reader.about('index', { keyspace, name: written?.name ?? defaultIndexName(table.name, targets) })
  if (isCustom && !cursor.sees('using')) cursor.expected('USING, with the class of the custom index')
  const using = cursor.accept('using') ? cursor.string('a class name') : undefined
  const options = cursor.phrase('with', 'options', '=') ? readTextMap(cursor) : {}
  return {
    kind: 'index',
    keyspace,
    name: written?.name ?? '',
    table: table.name,
    targets,
    options,
    ...(using !== undefined && { using }),
  }
}

export function readIndexTarget(cursor: Cursor): IndexTarget {
  const part = PARTS.find((each) => cursor.accept(each, '('))
  const column = cursor.name('a column')
  if (!part) return { column }
  cursor.expect(')')
  return { column, part }
}
