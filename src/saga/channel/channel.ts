/** Where messages go. Each part is any text, and a channel must not read meaning into it. */
export type Topic = readonly string[]

export interface Subscription {
  /** Takes no more messages, and waits for those in hand. */
  stop(): Promise<void>
}

export interface Consumer {
  /** Consumers with one name share a topic's messages. Each name gets them all. */
  readonly name: string
  readonly concurrency: number
  /**
   * Resolving acknowledges the message, and resolving with a number asks for it again after that many milliseconds.
   * After a rejection it comes again too.
   */
  readonly handle: (message: string) => Promise<number | undefined>
  readonly onError: (error: unknown) => void
}

/** A durable bus that delivers at least once, in any order. */
export interface Channel {
  /** Resolves when the broker has stored the message. The broker may drop a repeat of the same `id`. */
  publish(topic: Topic, message: string, id: string): Promise<void>
  /** Delivers every message that is retained, also those from while the consumer was away. */
  consume(topic: Topic, consumer: Consumer): Promise<Subscription>
  /** Delivers messages as they pass, to every listener, with no guarantee. */
  listen(topic: Topic, listener: (message: string) => void): Promise<Subscription>
  close(): Promise<void>
}
