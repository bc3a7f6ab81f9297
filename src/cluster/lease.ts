import { CqlformError } from '../base/diagnostic.js'
import { CONSISTENCY, type Row, textOf } from './session.js'
import type { StateTable } from './state-table.js'
import { pause, stopwatch, within } from './waiting.js'

/** Leases share a partition with the records, so that one read shows both at one moment. */
export const RECORDS = 'records'
export const LEASE_PREFIX = 'lease:'
export const SCHEMA_LEASE = 'schema'

/** What a lease holds while it is being taken away. */
export const REVOKED = 'revoked'

const TTL_SECONDS = 20
const RENEW_MS = 1000
/** No statement is sent on a confirmation older than this. */
const FRESH_MS = 2000
/** Longer than `FRESH_MS`, even when the server rounds down: by then the holder has noticed. */
const REVOKED_SECONDS = 4
const CONFIRM_MS = 10_000

// SERIAL, because at LOCAL_SERIAL each datacenter elects its own holder.
const CONDITIONAL = { consistency: CONSISTENCY.quorum, serialConsistency: CONSISTENCY.serial, readTimeout: 5000 }

/** One row that holds its holder's token, and expires unless it is renewed. Only conditional writes touch it. */
export class LeaseRow {
  private readonly where = `WHERE part = '${RECORDS}' AND name = ?`

  constructor(
    readonly table: StateTable,
    private readonly name: string,
  ) {}

  private run(cql: string, params: unknown[]): Promise<readonly Row[]> {
    return this.table.session.query(cql, params, CONDITIONAL)
  }

  /** `stamp` changes with each renewal. */
  async read(consistency = CONSISTENCY.quorum): Promise<{ token: string; stamp: string } | undefined> {
    const cql = `SELECT value, writetime(value) AS stamp FROM ${this.table.name} ${this.where}`
    const [row] = await this.table.session.query(cql, [LEASE_PREFIX + this.name], {
      consistency,
      readTimeout: FRESH_MS,
    })
    return row?.value ? { token: textOf(row.value), stamp: textOf(row.stamp) } : undefined
  }

  /** Succeeds too when an earlier try did, and its reply was lost. */
  async claim(token: string): Promise<boolean> {
    const cql = `UPDATE ${this.table.name} USING TTL ${TTL_SECONDS} SET value = ? ${this.where} IF value IN (null, ?)`
    return wasApplied(await this.run(cql, [token, LEASE_PREFIX + this.name, token]))
  }

  async replace(token: string, next: string, seconds: number): Promise<boolean> {
    const cql = `UPDATE ${this.table.name} USING TTL ${seconds} SET value = ? ${this.where} IF value = ?`
    return wasApplied(await this.run(cql, [next, LEASE_PREFIX + this.name, token]))
  }

  async clear(token: string): Promise<void> {
    await this.run(`DELETE value FROM ${this.table.name} ${this.where} IF value = ?`, [LEASE_PREFIX + this.name, token])
  }

  /** Takes the lease from its holder. Nobody gets it until that holder, if it lives, must have stopped. */
  async revoke(token: string): Promise<boolean> {
    if (!(await this.replace(token, REVOKED, REVOKED_SECONDS))) return false
    await pause(FRESH_MS + 500)
    await this.clear(REVOKED)
    return true
  }

  /** Watches until the lease is renewed, which shows that its holder lives, or is gone. */
  async isAlive(signal?: AbortSignal): Promise<boolean> {
    const first = await this.read()
    for (let now = first; now; now = await this.read()) {
      if (now.stamp !== first?.stamp && now.token !== REVOKED) return true
      await pause(250, signal)
    }
    return false
  }
}

function wasApplied([row]: readonly Row[]): boolean {
  return row?.['[applied]'] === true
}

/** A lease that we hold, and renew in the background. */
export class Lease {
  private readonly loss = new AbortController()
  private readonly timer = setInterval(() => void this.renew(), RENEW_MS).unref()
  private renewing?: Promise<void>

  constructor(
    private readonly row: LeaseRow,
    private readonly token: string,
    /** Counts from when the last successful write was sent, so a late reply proves nothing it should not. */
    private age: () => number,
  ) {}

  /** Aborts when the lease is lost. */
  get lost(): AbortSignal {
    return this.loss.signal
  }

  /** Call it right before each statement: a schema change cannot be made conditional. */
  async confirm(): Promise<void> {
    const waited = stopwatch()
    while (this.age() > FRESH_MS && !this.lost.aborted) {
      await this.renew()
      if (this.age() <= FRESH_MS) break
      if (waited() > CONFIRM_MS) this.lose('it could not be renewed')
      await pause(50)
    }
    this.lost.throwIfAborted()
  }

  /** Never throws: what cannot be released expires. */
  async release(): Promise<void> {
    clearInterval(this.timer)
    const clearing = async (): Promise<void> => {
      await this.renewing
      await this.row.clear(this.token).catch(() => pause(100).then(() => this.row.clear(this.token)))
    }
    await within(CONDITIONAL.readTimeout, clearing()).catch(() => undefined)
  }

  private renew(): Promise<void> {
    const age = stopwatch()
    this.renewing ??= this.row
      .replace(this.token, this.token, TTL_SECONDS)
      .then(
        (isOurs) => {
          if (isOurs) this.age = age
          else this.lose('it expired, or someone ran unlock')
        },
        () => {
          if (this.age() > TTL_SECONDS * 1000) this.lose('it could not be renewed')
        },
      )
      .finally(() => {
        this.renewing = undefined
      })
    return this.renewing
  }

  private lose(why: string): void {
    clearInterval(this.timer)
    const message = `The lease on ${this.row.table.keyspace} was lost: ${why}. Nothing more was sent.`
    this.loss.abort(new CqlformError({ code: 'lease-lost', message, fix: 'Run apply again.' }))
  }
}
