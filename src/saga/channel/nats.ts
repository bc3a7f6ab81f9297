import { hash } from 'node:crypto'
import type { ConsumerMessages } from '@nats-io/jetstream'
import { CqlformError, messageOf } from '../../base/diagnostic.js'
import { type Duration, toMilliseconds } from '../../base/duration.js'
import type { Channel, Topic } from './channel.js'
import { ACK_WAIT_MS, keepConsuming } from './nats-consumer.js'

export interface NatsOptions {
  /** As `host:port`. */
  readonly servers: string | readonly string[]
  /** The stream, which is created if it is missing and otherwise left as it is. Default: `cqlform`. */
  readonly stream?: string
  /** How long a new stream keeps messages. Default: 7d. */
  readonly retention?: Duration
  /** The copies that a new stream keeps. Default: 3 on a cluster, 1 on a single server. */
  readonly replicas?: number
  /** More options for the NATS client's `connect`, such as `tls` or `authenticator`. */
  readonly connection?: object
}

/** Spells out all that NATS could read as a separator or a wildcard, or refuse in a name. */
function escape(text: string): string {
  return text.replaceAll(/[^A-Za-z0-9_]/g, (unit) => `=${unit.charCodeAt(0).toString(16).padStart(4, '0')}`) || '='
}

function digest(text: string): string {
  return hash('sha256', text).slice(0, 32)
}

/** A channel on NATS JetStream. It needs the packages `@nats-io/transport-node` and `@nats-io/jetstream`. */
export async function natsChannel(options: NatsOptions): Promise<Channel> {
  const retentionMs = toMilliseconds(options.retention ?? '7d', 'retention')
  const servers = [options.servers].flat()
  const unavailable =
    (problem: string) =>
    (cause: unknown): never => {
      const message = `${problem}: ${messageOf(cause)}`
      throw new CqlformError({ code: 'saga-channel-unavailable', message }, [], { cause })
    }
  const [core, jet] = await Promise.all([import('@nats-io/transport-node'), import('@nats-io/jetstream')]).catch(
    unavailable('The NATS client could not be loaded'),
  )
  const connection = await core
    .connect({ maxReconnectAttempts: -1, reconnectTimeWait: 500, pingInterval: 10_000, ...options.connection, servers })
    .catch(unavailable('NATS could not be reached'))
  const client = jet.jetstream(connection)
  const manager = await jet.jetstreamManager(connection, { checkAPI: false })
  const stream = options.stream ?? 'cqlform'
  const subjectOf = (topic: Topic): string => [stream, ...topic].map(escape).join('.')

  const ensureStream = async (): Promise<void> => {
    try {
      await manager.streams.info(stream)
    } catch (error) {
      if (!(error instanceof jet.JetStreamApiError) || error.code !== jet.JetStreamApiCodes.StreamNotFound) throw error
      await manager.streams.add({
        name: stream,
        subjects: [`${escape(stream)}.>`],
        // The other policies delete a message once it is acknowledged.
        retention: jet.RetentionPolicy.Limits,
        storage: jet.StorageType.File,
        max_age: core.nanos(retentionMs),
        num_replicas: options.replicas ?? (connection.info?.cluster ? 3 : 1),
      })
    }
  }
  await ensureStream().catch(async (error: unknown) => {
    await connection.close()
    unavailable(`The JetStream stream ${stream} could not be opened`)(error)
  })

  return {
    async publish(topic, message, id) {
      const subject = subjectOf(topic)
      const send = (): Promise<unknown> => client.publish(subject, message, { msgID: digest(`${subject} ${id}`) })
      // A broker that lost its disk has lost the stream too.
      await send().catch(() => ensureStream().then(send))
    },

    consume(topic, consumer) {
      const subject = subjectOf(topic)
      const name = `${escape(consumer.name).slice(0, 64)}-${digest(`${subject} ${consumer.name}`)}`
      const open = async (): Promise<ConsumerMessages> => {
        await ensureStream()
        await manager.consumers.add(stream, {
          durable_name: name,
          filter_subject: subject,
          ack_policy: jet.AckPolicy.Explicit,
          ack_wait: core.nanos(ACK_WAIT_MS),
          // Messages that wait out a backoff count as pending, and must not hold up the others.
          max_ack_pending: -1,
        })
        return (await client.consumers.get(stream, name)).consume({
          max_messages: consumer.concurrency,
          expires: 5000,
          abort_on_missing_resource: true,
        })
      }
      return keepConsuming(open, consumer, () => connection.isClosed())
    },

    async listen(topic, listener) {
      const subscription = connection.subscribe(subjectOf(topic), {
        callback: (error, message) => void (error ?? listener(message.string())),
      })
      await connection.flush()
      return { stop: () => Promise.resolve(subscription.unsubscribe()) }
    },

    close: () => connection.close(),
  }
}
