import { setImmediate } from 'node:timers'
import type { Client, Host } from 'cassandra-driver'
import { groupBy } from '../../base/collections.js'
import { listCell } from '../../runtime/cells.js'
import { PreparedStatement, type RawRow, raw } from '../../runtime/statements.js'
import type { StoreParts } from './store.js'

export type EntryRow = RawRow<'value' | 'stored_at' | 'layout' | 'asked_at'>

interface Request {
  readonly key: Buffer
  resolve(row: EntryRow | undefined): void
  reject(error: unknown): void
}

const MOST_KEYS = 16
/** What one response should stay under, judging by the values seen lately. */
const RESPONSE_BYTES = 256 * 1024

/**
 * Reads entries by key. A request costs more than decoding its row, so keys that are wanted in the same turn of the
 * event loop share one: but only those with the same replicas, so that it still goes straight to a node that holds
 * them all, and fails only when each would have.
 */
export class RowLoader {
  readonly #client: Client
  readonly #keyspace: string
  readonly #selectOne: PreparedStatement<keyof EntryRow>
  readonly #selectMany: PreparedStatement<keyof EntryRow | 'key'>
  readonly #replicaSets = new WeakMap<Host[], string>()
  #wanted: Request[] = []
  #largestLately = RESPONSE_BYTES / 4

  constructor({ client, consistency, keyspace, table }: StoreParts) {
    const columns = `${raw('value', 'stored_at', 'layout')}, (blob) writetime(stored_at) AS asked_at`
    this.#client = client
    this.#keyspace = keyspace
    this.#selectOne = new PreparedStatement(client, `SELECT ${columns} FROM ${table} WHERE key = ?`, { consistency })
    this.#selectMany = new PreparedStatement(client, `SELECT ${raw('key')}, ${columns} FROM ${table} WHERE key IN ?`, {
      consistency,
    })
  }

  load(key: Buffer): Promise<EntryRow | undefined> {
    return new Promise((resolve, reject) => {
      if (this.#wanted.push({ key, resolve, reject }) === 1) setImmediate(() => this.#dispatch())
    })
  }

  #dispatch(): void {
    const wanted = this.#wanted
    this.#wanted = []
    const size = Math.max(1, Math.min(MOST_KEYS, Math.floor(RESPONSE_BYTES / this.#largestLately)))
    const isOneGroup = wanted.length === 1 || this.#client.hosts.length === 1
    for (const group of isOneGroup ? [wanted] : groupBy(wanted, ({ key }) => this.#replicasOf(key)).values()) {
      for (let start = 0; start < group.length; start += size) {
        const requests = group.slice(start, start + size)
        this.#read(requests).catch((error: unknown) => requests.forEach((request) => request.reject(error)))
      }
    }
  }

  /** A client that keeps no keyspace metadata cannot tell, and then each key goes alone. */
  #replicasOf(key: Buffer): unknown {
    const replicas = this.#client.getReplicas(this.#keyspace, key) as Host[] | null
    if (!replicas) return key
    const name = this.#replicaSets.get(replicas) ?? String(replicas.map(({ address }) => address).sort())
    this.#replicaSets.set(replicas, name)
    return name
  }

  async #read(requests: readonly Request[]): Promise<void> {
    const [first] = requests as [Request]
    if (requests.length === 1) return first.resolve(this.#noteSize(await this.#selectOne.first([first.key])))
    const byKey = groupBy(requests, ({ key }) => key.toString('latin1'))
    for (const row of await this.#selectMany.firstPage([listCell(requests.map(({ key }) => key))], first.key)) {
      this.#noteSize(row)
      for (const request of byKey.get((row.key as Buffer).toString('latin1')) ?? []) request.resolve(row)
    }
    // This settles only those that got no row.
    for (const request of requests) request.resolve(undefined)
  }

  #noteSize(row: EntryRow | undefined): EntryRow | undefined {
    this.#largestLately = Math.max(this.#largestLately * 0.99, row?.value?.length ?? 0)
    return row
  }
}
