/** What `cqlform init` writes. */
export function starterFiles(keyspace: string, language: 'ts' | 'cql'): { name: string; text: string }[] {
  const schema = `schema.${language}`
  return [
    { name: 'cqlform.config.ts', text: config(keyspace, schema) },
    { name: schema, text: language === 'ts' ? TYPESCRIPT : CQL },
  ]
}

function config(keyspace: string, schema: string): string {
  return `import { defineConfig } from 'cqlform'

export default defineConfig({
  schema: '${schema}',
  keyspace: '${keyspace}',
  // One copy of the data suits \`cqlform dev\`. Give each real environment its own replication.
  replication: { class: 'NetworkTopologyStrategy', replication_factor: 1 },
  environments: {
    // Chosen with --env production. The password comes from CQLFORM_PASSWORD.
    // production: {
    //   hosts: ['db1.example.com', 'db2.example.com'],
    //   clusterName: 'production',
    //   replication: { class: 'NetworkTopologyStrategy', dc1: 3 },
    //   username: 'deployer',
    //   tls: true,
    // },
  },
})
`
}

const TYPESCRIPT = `import { cql, table } from 'cqlform'
import * as t from 'io-ts'

// A named record is a user-defined type. Add a field, then run \`cqlform plan\`.
export const Address = t.type({ street: t.string, city: t.string }, 'Address')

export const users = table('users', {
  columns: { id: cql.uuid, name: t.string, address: Address, createdAt: cql.timestamp },
  partitionKey: ['id'],
})
`

const CQL = `-- Say what should exist, in any order. Add a field, then run \`cqlform plan\`.
CREATE TYPE address (
  street text,
  city text
);

CREATE TABLE users (
  id uuid PRIMARY KEY,
  name text,
  address frozen<address>,
  created_at timestamp
);
`
