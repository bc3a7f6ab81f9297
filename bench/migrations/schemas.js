import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { newFolder } from '../support/process.js'

const type = (n) => `CREATE TYPE detail_${n} (label text, amount bigint, since timestamp, active boolean);`

const table = (n, type, more) => `CREATE TABLE record_${n} (
  tenant uuid, at timestamp, name text, total double, visits int, tags set<text>, attributes map<text, text>,
  detail frozen<detail_${type}>, earlier list<frozen<detail_${type}>>,${more}
  PRIMARY KEY (tenant, at)
) WITH CLUSTERING ORDER BY (at DESC);`

/** The path of a file with so many types and tables. The first `widened` tables have three more columns. */
export function generatedSchema({ types, tables, widened = 0 }) {
  const statements = [
    ...Array.from({ length: types }, (_, n) => type(n)),
    ...Array.from({ length: tables }, (_, n) =>
      table(n, n % types, n < widened ? ' note text, score int, seen timestamp,' : ''),
    ),
  ]
  return saved(statements.join('\n\n'))
}

/** Every tool gets it with the name `type` respelt: that is a keyword in Rust, which charybdis cannot declare. */
export function cadenceSchema(corpus, release) {
  return saved(readFileSync(join(corpus, 'cadence', release, 'schema.cql'), 'utf8').replace(/\btype\b/g, 'type_'))
}

function saved(text) {
  const file = join(newFolder(), 'schema.cql')
  writeFileSync(file, text)
  return file
}
