import pLimit, { type LimitFunction } from 'p-limit'
import type { Write } from './store.js'

export interface WriteLimits {
  readonly count: number
  readonly bytes: number
  readonly concurrency: number
}

export type Outcome = 'stored' | 'shed' | 'failed'

/** A table that takes writes, and hears what became of each. */
export interface Destination {
  /** Whether bytes that were encoded for it still mean the same. */
  isCurrent(): Promise<boolean>
  stored(): void
  shed(): void
  failed(error: unknown): void
}

interface Job {
  readonly entry: string
  readonly destination: Destination
  write: Write
  readonly done: Promise<Outcome>
}

/** Writes in the background, within bounds. While one waits, a later answer for the same entry takes its place. */
export class WriteQueue {
  readonly #limits: WriteLimits
  readonly #limit: LimitFunction
  readonly #byEntry = new Map<string, Set<Job>>()
  /** Those not yet on their way, by slot and entry. */
  readonly #waiting = new Map<string, Job>()
  #count = 0
  #bytes = 0
  #isAbandoned = false

  constructor(limits: WriteLimits) {
    this.#limits = limits
    this.#limit = pLimit(limits.concurrency)
  }

  get pending(): number {
    return this.#count
  }

  /** Never rejects. */
  add(entry: string, slot: string, destination: Destination, write: Write): Promise<Outcome> | 'shed' {
    const place = slot + entry
    const waiting = this.#waiting.get(place)
    const rival = waiting?.destination === destination ? waiting : undefined
    if (rival && write.askedAt < rival.write.askedAt) return rival.done
    const bytes = this.#bytes + write.bytes - (rival?.write.bytes ?? 0)
    if (bytes > this.#limits.bytes || (!rival && this.#count >= this.#limits.count)) {
      destination.shed()
      return 'shed'
    }
    this.#bytes = bytes
    if (rival) {
      rival.write = write
      return rival.done
    }
    this.#count++
    const job: Job = { entry, destination, write, done: this.#limit(() => this.#run(place, job)) }
    this.#waiting.set(place, job)
    this.#byEntry.set(entry, (this.#byEntry.get(entry) ?? new Set<Job>()).add(job))
    return job.done
  }

  /** Resolves when the writes now pending for the entry are over. Nothing if there are none. */
  settled(entry: string): Promise<unknown> | undefined {
    const jobs = this.#byEntry.get(entry)
    return jobs && Promise.all(Array.from(jobs, ({ done }) => done))
  }

  async drain(): Promise<void> {
    await Promise.all(Array.from(this.#byEntry.keys(), (entry) => this.settled(entry) as Promise<unknown>))
  }

  /** Sheds all that has not been sent. */
  abandon(): void {
    this.#isAbandoned = true
  }

  async #run(place: string, job: Job): Promise<Outcome> {
    const { entry, destination } = job
    const stopWaiting = (): unknown => this.#waiting.get(place) === job && this.#waiting.delete(place)
    try {
      const mayGo = !this.#isAbandoned && (await destination.isCurrent()) && !this.#isAbandoned
      stopWaiting()
      if (mayGo) await job.write.send()
      const outcome = mayGo ? 'stored' : 'shed'
      destination[outcome]()
      return outcome
    } catch (error) {
      stopWaiting()
      destination.failed(error)
      return 'failed'
    } finally {
      this.#count--
      this.#bytes -= job.write.bytes
      const jobs = this.#byEntry.get(entry)
      if (jobs?.delete(job) && jobs.size === 0) this.#byEntry.delete(entry)
    }
  }
}
