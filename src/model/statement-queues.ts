import { append } from '../base/collections.js'
import type { Refusal } from './rules/hearing.js'
import type { ObjectKey } from './schema.js'
import type { Statement } from './source.js'

/** A statement that was refused, or that still waits when all have been read. */
export interface Stuck {
  readonly subject: ObjectKey
  readonly statement: Statement
  readonly refusals: readonly Refusal[]
}

interface Queue {
  readonly statements: Statement[]
  /** What the first statement waits for. It is tried again once all of these have changed. */
  awaited: Set<ObjectKey>
}

interface Runner {
  /** Runs the statement, or says why not. */
  attempt(statement: Statement): readonly Refusal[]
  exists(subject: ObjectKey): boolean
}

/** Keeps each object's statements in their written order, and holds one back until what it names is there. */
export class StatementQueues {
  readonly refused: Stuck[] = []
  private readonly queues = new Map<ObjectKey, Queue>()
  private readonly waiters = new Map<ObjectKey, ObjectKey[]>()

  constructor(private readonly runner: Runner) {}

  isWaiting(subject: ObjectKey): boolean {
    return this.queues.has(subject)
  }

  add(subject: ObjectKey, statement: Statement): void {
    const queue = this.queues.get(subject) ?? { statements: [], awaited: new Set() }
    this.queues.set(subject, queue)
    // An ALTER may be written before its CREATE.
    const goesFirst = statement.change.kind === 'Create' && queue.awaited.has(subject)
    if (goesFirst) queue.statements.unshift(statement)
    else queue.statements.push(statement)
    if (!goesFirst && queue.statements.length > 1) return
    this.runAll([subject])
  }

  /** The first statement of each queue that is left, with the reasons as they stand now. */
  stillWaiting(): Stuck[] {
    this.runAll([...this.queues.keys()])
    return [...this.queues].flatMap(([subject, { statements }]) =>
      statements.slice(0, 1).map((statement) => ({ subject, statement, refusals: this.runner.attempt(statement) })),
    )
  }

  private runAll(ready: ObjectKey[]): void {
    for (const subject of ready) if (this.run(subject)) this.wake(subject, ready)
  }

  /** Whether any statement left the queue. */
  private run(subject: ObjectKey): boolean {
    const queue = this.queues.get(subject)
    if (!queue) return false
    let done = 0
    for (const statement of queue.statements) {
      const refusals = this.runner.attempt(statement)
      queue.awaited = new Set(statement.change.kind === 'Drop' ? [] : refusals.flatMap(({ awaits }) => awaits ?? []))
      // No later statement on this object can run first, so one that exists is as it will be.
      if (this.runner.exists(subject)) queue.awaited.delete(subject)
      for (const key of queue.awaited) append(this.waiters, key, subject)
      if (queue.awaited.size > 0) break
      if (refusals.length > 0) this.refused.push({ subject, statement, refusals })
      done++
    }
    queue.statements.splice(0, done)
    if (queue.statements.length === 0) this.queues.delete(subject)
    return done > 0
  }

  private wake(changed: ObjectKey, ready: ObjectKey[]): void {
    for (const waiter of this.waiters.get(changed) ?? []) {
      const awaited = this.queues.get(waiter)?.awaited
      if (awaited?.delete(changed) && awaited.size === 0) ready.push(waiter)
    }
    this.waiters.delete(changed)
  }
}
