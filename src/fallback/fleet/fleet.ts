import { sharedRun } from '../../runtime/shared-run.js'
import type { ControlTable, Rules } from './control-table.js'
import type { FleetClock } from './fleet-clock.js'

/** What this process last learnt from Cassandra of the time and of operators' rules. An outage leaves both in force. */
export class Fleet {
  #rules: ReadonlyMap<string, Rules> | undefined
  #failure: unknown = new Error('Cassandra has not answered yet.')

  /** Never rejects. */
  readonly refresh = sharedRun(async () => {
    try {
      await this.clock.synchronise()
      this.#rules = await this.control.readRules()
    } catch (error) {
      this.#failure = error
    }
  })

  constructor(
    readonly clock: FleetClock,
    readonly control: ControlTable,
  ) {}

  /** Until then, an entry could be one that was invalidated, and a write could carry a wrong time. */
  get isKnown(): boolean {
    return this.#rules !== undefined
  }

  /** Why it is not known. */
  get failure(): unknown {
    return this.#failure
  }

  rulesOf(method: string): Rules | undefined {
    return this.#rules?.get(method)
  }
}
