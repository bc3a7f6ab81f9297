import { existsSync } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { CqlformError } from '../base/diagnostic.js'
import { CONFIG_NAMES } from './config-file.js'

/** Writes a config and a small schema into the working folder, and gives their names. */
export async function writeStarter(keyspace: string, language: 'ts' | 'cql'): Promise<string[]> {
  if (!/^\w{1,48}$/.test(keyspace)) {
    throw new CqlformError({ code: 'usage', message: "A keyspace's name is up to 48 letters, digits and underscores." })
  }
  const schema = `schema.${language}`
  const taken = [...CONFIG_NAMES, schema].find(existsSync)
  if (taken) {
    throw new CqlformError({
      code: 'file-exists',
      message: `${taken} exists already, so nothing was written.`,
      fix: 'Run init in another folder, or move that file away.',
    })
  }
  const files = { 'cqlform.config.ts': config(keyspace, schema), [schema]: language === 'ts' ? TYPESCRIPT : CQL }
  for (const [name, text] of Object.entries(files)) await writeFile(name, text, { flag: 'wx' })
  return Object.keys(files)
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
