import { join } from 'node:path'
import { innerTypes } from '../../../dist/model/data-type.js'
import { homeOf } from '../../support/install.js'

const home = homeOf('cqlengine')
const python = join(home, 'bin/python')

const CLASSES = { int: 'Integer', bigint: 'BigInt', uuid: 'UUID', timestamp: 'DateTime' }

function column(type, settings = []) {
  const name = type.kind === 'native' ? type.name : type.kind
  const inner = innerTypes(type).map((each) => column(each))
  const [kind, args] =
    type.kind === 'udt'
      ? ['UserDefinedType', [`type_${type.name}`]]
      : [CLASSES[name] ?? name[0].toUpperCase() + name.slice(1), inner]
  return `columns.${kind}(${[...args, ...settings].join(', ')})`
}

// With a prefix, since names such as `values` and `timestamp` are a model's own.
const attribute = ({ name, type }, settings = []) =>
  `    the_${name} = ${column(type, [`db_field='${name}'`, ...settings])}`

const userType = ({ name, fields }) =>
  [`class type_${name}(UserType):`, `    __type_name__ = '${name}'`, ...fields.map((each) => attribute(each))].join(
    '\n',
  )

function model({ name, columns, partitionKey, clustering, options }) {
  const keys = new Map([
    ...partitionKey.map((key) => [key, ['partition_key=True']]),
    ...clustering.map(({ name, order }) => [name, ['primary_key=True', `clustering_order='${order}'`]]),
  ])
  // The key's order is that of the attributes.
  const ordered = new Set([...[...keys.keys()].map((key) => columns.find(({ name }) => name === key)), ...columns])
  return [
    `class table_${name}(Model):`,
    `    __table_name__ = '${name}'`,
    `    __options__ = ${JSON.stringify(options)}`,
    ...[...ordered].map((each) => attribute(each, keys.get(each.name))),
  ].join('\n')
}

export const cqlengine = {
  name: 'cqlengine',
  isSlowOnClusters: true,
  recipe: {
    commands: [
      ['python3', '-m', 'venv', home],
      [python, '-m', 'pip', 'install', 'cassandra-driver==3.30.1'],
    ],
  },
  prepare({ host, keyspace, types, tables }) {
    const models = [
      'from cassandra.cqlengine import columns',
      'from cassandra.cqlengine.models import Model',
      'from cassandra.cqlengine.usertype import UserType',
      ...types.map(userType),
      ...tables.map(model),
      `TABLES = [${tables.map(({ name }) => `table_${name}`).join(', ')}]`,
    ]
    // The models are a module, so that Python keeps their bytecode. Syncing a table syncs its types.
    const main = [
      'from cassandra.cqlengine import connection, management',
      'from models import TABLES',
      `connection.setup(['${host}'], '${keyspace}', protocol_version=4)`,
      'for table in TABLES: management.sync_table(table)',
    ]
    return {
      files: { 'models.py': models.join('\n'), 'main.py': main.join('\n') },
      commands: [{ program: python, args: ['main.py'], env: { CQLENG_ALLOW_SCHEMA_MANAGEMENT: '1' } }],
    }
  },
}
