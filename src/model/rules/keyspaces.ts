import type { ChangeOfKind } from '../change.js'
import { readOptions } from '../options/options.js'
import type { Keyspace } from '../schema.js'
import type { Hearing, Ruling } from './hearing.js'

const SYSTEM_KEYSPACES = /^system(_(schema|auth|distributed|traces|views|virtual_schema|cluster_metadata|metrics))?$/

export function isSystemKeyspace(name: string): boolean {
  return SYSTEM_KEYSPACES.test(name)
}

export function createKeyspace(hearing: Hearing, keyspace: Keyspace): Keyspace {
  hearing.needPlainName(keyspace, 48)
  if (!keyspace.options.replication) {
    const fix = "Add WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': 3}."
    hearing.refuse('invalid-option', 'A new keyspace needs its replication.', { fix })
  }
  return { ...keyspace, options: readOptions(hearing, 'keyspace', keyspace.options) }
}

export function setKeyspaceOptions(hearing: Hearing, keyspace: Keyspace, change: ChangeOfKind<'SetOptions'>): Ruling {
  const options = readOptions(hearing, 'keyspace', change.options)
  return { change: { ...change, options }, put: [{ ...keyspace, options: { ...keyspace.options, ...options } }] }
}
