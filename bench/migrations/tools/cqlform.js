import { BIN, newFolder } from '../../support/process.js'

// A cache of its own, so that no other build of cqlform replaces the bytecode between two runs.
const env = { CQLFORM_CACHE_DIR: newFolder() }

export const cqlform = {
  name: 'cqlform',
  prepare: ({ host, keyspace, file }) => ({
    commands: [{ args: [BIN, 'apply', file, '--hosts', host, '--keyspace', keyspace, '--yes'], env }],
  }),
}
