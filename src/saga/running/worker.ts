import { sharedRun } from '../../runtime/shared-run.js'
import type { Role } from '../store/workers.js'
import { closedError, type Host } from './host.js'
import { Tenure } from './tenure.js'

/** Keeps a lease for one role of a process. After a lapse it goes on under a new name, as if it had restarted. */
export class Worker {
  readonly #host: Host
  readonly #role: Role
  readonly #heartbeat: NodeJS.Timeout
  #tenure: Tenure | undefined
  #hasResigned = false

  readonly #renew = sharedRun(() => this.#host.store.persist(() => this.#begin()))

  constructor(host: Host, role: Role) {
    this.#host = host
    this.#role = role
    // A beat does not wait for the one before it, which may hang on a dead node for longer than the lease.
    this.#heartbeat = setInterval(() => void this.#tenure?.beat().catch(host.report), host.intervalMs).unref()
    host.every(async () => this.#tenure?.prune())
  }

  async tenure(): Promise<Tenure> {
    while (!this.#tenure?.holds()) {
      if (this.#hasResigned) throw closedError()
      await this.#renew()
    }
    return this.#tenure
  }

  async resign(): Promise<void> {
    this.#hasResigned = true
    clearInterval(this.#heartbeat)
    await this.#tenure?.resign()
  }

  async #begin(): Promise<void> {
    if (this.#tenure?.holds() || this.#hasResigned) return
    const tenure = new Tenure(this.#host, this.#role)
    await tenure.beat()
    if (!tenure.holds()) throw new Error('A heartbeat took longer than the lease.')
    this.#tenure = tenure
  }
}
