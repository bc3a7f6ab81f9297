import type { DataType } from '../model/data-type.js'
import type { Aggregate, UserFunction } from '../model/schema.js'
import type { Cursor } from './cursor.js'
import { readDataType } from './parse-data-type.js'
import { readTerm } from './parse-term.js'
import { readField } from './parse-user-type.js'
import type { StatementReader } from './statement-reader.js'

export function readFunction(reader: StatementReader): UserFunction {
  const cursor: Cursor = reader.cursor
  const { keyspace, name } = reader.about('function', cursor.qualifiedName('a function name'))
  const parameters = cursor.enclosed('(', ')', () => readField(reader, keyspace))
  const calledOnNull = cursor.accept('called')
  if (!calledOnNull && !cursor.accept('returns', 'null'))
    cursor.expected('CALLED ON NULL INPUT or RETURNS NULL ON NULL INPUT')
  cursor.expect('on', 'null', 'input', 'returns')
  const returns = readDataType(cursor, keyspace)
  cursor.expect('language')
  const language = cursor.name('a language')
  cursor.expect('as')
  return {
    kind: 'function',
    keyspace,
    name,
    parameters,
    returns,
    calledOnNull,
    language,
    body: cursor.string('the body'),
  }
}

export function readAggregate(reader: StatementReader): Aggregate {
  const { cursor } = reader
  const { keyspace, name } = reader.about('aggregate', cursor.qualifiedName('an aggregate name'))
  const argumentTypes = readSignature(cursor, keyspace)
  cursor.expect('sfunc')
  const stateFunction = cursor.name('a function name')
  cursor.expect('stype')
  return {
    kind: 'aggregate',
    keyspace,
    name,
    argumentTypes,
    stateFunction,
    stateType: readDataType(cursor, keyspace),
    ...(cursor.accept('finalfunc') && { finalFunction: cursor.name('a function name') }),
    ...(cursor.accept('initcond') && { initialState: readTerm(cursor) }),
  }
}

export function readSignature(cursor: Cursor, keyspace: string): DataType[] {
  return cursor.enclosed('(', ')', () => readDataType(cursor, keyspace))
}
