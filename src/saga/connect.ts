import type { Client } from 'cassandra-driver'
import { CqlformError } from '../base/diagnostic.js'
import { type Duration, toMilliseconds } from '../base/duration.js'
import type { Channel } from './channel/channel.js'
import type { Sagas } from './sagas.js'

export interface SagasOptions {
  /** The application's own client. Its default consistency makes no difference. */
  readonly client: Client
  readonly keyspace: string
  /** For choreography and for steps that join. */
  readonly channel?: Channel
  /** How long a process may be silent before others take over its sagas. Default: 10s. */
  readonly lease?: Duration
}

export async function connectSagas({ client, keyspace, channel, lease = '10s' }: SagasOptions): Promise<Sagas> {
  const leaseMs = toMilliseconds(lease, 'lease')
  const isSound = typeof client?.execute === 'function' && typeof keyspace === 'string' && keyspace !== ''
  if (!isSound || leaseMs < 1000 || leaseMs > 3_600_000) {
    const needs = isSound ? 'a lease between 1s and 1h' : 'a cassandra-driver Client and a keyspace'
    throw new CqlformError({ code: 'invalid-saga', message: `connectSagas needs ${needs}.` })
  }
  // Every schema module imports this file, and only a running application needs the rest.
  const [{ Sagas }] = await Promise.all([import('./sagas.js'), client.connect()])
  return new Sagas(client, keyspace, { channel, leaseMs })
}
