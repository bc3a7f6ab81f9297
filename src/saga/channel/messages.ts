import * as t from 'io-ts'
import type { Call } from '../core/decide.js'
import { Fact, identityOf } from '../core/facts.js'
import { FORMAT, readStored } from '../core/stored.js'
import type { RunRecord } from '../store/runs.js'
import type { Channel, Consumer, Subscription } from './channel.js'

const about = { format: t.literal(FORMAT), key: t.string, run: t.string }

/** Asks a step's service to look at a run. The run itself says whether the call is still wanted. */
const Command = t.type({ ...about, action: t.keyof({ run: null, compensate: null }), attempt: t.number })
export type Command = t.TypeOf<typeof Command>

const Announcement = t.type({ ...about, fact: Fact })
export type Announcement = t.TypeOf<typeof Announcement>

/** Steps' reports, and sagas' outcomes. */
export type Feed = 'reports' | 'outcomes'

type Taker<Message> = Omit<Consumer, 'handle'> & { handle(message: Message): Promise<number | undefined> }

/** One saga's traffic on a channel. Keys travel in the message, never in a topic. */
export class Messages {
  readonly #channel: Channel
  readonly #root: readonly string[]

  constructor(channel: Channel, keyspace: string, saga: string) {
    this.#channel = channel
    this.#root = [keyspace, saga]
  }

  command({ key, header: { run } }: RunRecord, { action, step, attempt, dueAt }: Call): Promise<void> {
    const command: Command = { format: FORMAT, key, run, action, attempt }
    const id = `${run} ${action} ${attempt} ${dueAt}`
    return this.#channel.publish([...this.#root, 'commands', step.name], JSON.stringify(command), id)
  }

  announce({ key, header: { run } }: RunRecord, fact: Fact): Promise<void> {
    const announcement: Announcement = { format: FORMAT, key, run, fact }
    const feed: Feed = fact.kind === 'decided' ? 'outcomes' : 'reports'
    return this.#channel.publish([...this.#root, feed], JSON.stringify(announcement), `${run} ${identityOf(fact)}`)
  }

  takeCommands(step: string, taker: Taker<Command>): Promise<Subscription> {
    return this.#take(['commands', step], Command, taker)
  }

  takeAnnouncements(feed: Feed, taker: Taker<Announcement>): Promise<Subscription> {
    return this.#take([feed], Announcement, taker)
  }

  /** Only a hint that a run is worth reading again. */
  onNews(feed: Feed, listener: (key: string) => void, onError: (error: unknown) => void): Promise<Subscription> {
    return this.#channel.listen([...this.#root, feed], (message) => {
      try {
        listener(readStored(Announcement, message, 'A message').key)
      } catch (error) {
        onError(error)
      }
    })
  }

  #take<Message>(topic: readonly string[], codec: t.Type<Message>, taker: Taker<Message>): Promise<Subscription> {
    const handle = async (message: string): Promise<number | undefined> =>
      taker.handle(readStored(codec, message, 'A message'))
    return this.#channel.consume([...this.#root, ...topic], { ...taker, handle })
  }
}
