import type { ConsumerMessages, JsMsg } from '@nats-io/jetstream'
import { systemClock } from '../../base/clock.js'
import type { Consumer, Subscription } from './channel.js'

/** How soon the messages of a process that died go to another. */
export const ACK_WAIT_MS = 5000
const RETRY_MS = 1000

/** Feeds a consumer, and opens the flow again whenever it breaks. Only the first opening can reject. */
export async function keepConsuming(
  open: () => Promise<ConsumerMessages>,
  consumer: Consumer,
  isClosed: () => boolean,
): Promise<Subscription> {
  let messages: ConsumerMessages | undefined = await open()
  let isStopped = false
  let onRoom = (): void => {}
  const inHand = new Map<JsMsg, Promise<void>>()
  const keepAlive = setInterval(() => {
    if (!isClosed()) for (const message of inHand.keys()) message.working()
  }, ACK_WAIT_MS / 3).unref()

  const deliver = async (message: JsMsg): Promise<void> => {
    const againInMs = await consumer.handle(message.string()).catch((error: unknown) => {
      consumer.onError(error)
      return Math.min(RETRY_MS * message.info.deliveryCount, 60 * RETRY_MS)
    })
    inHand.delete(message)
    onRoom()
    if (isClosed()) return
    if (againInMs === undefined) message.ack()
    else message.nak(Math.max(1, Math.ceil(againInMs)))
  }

  const flow = async (from: ConsumerMessages): Promise<void> => {
    if (isStopped) from.stop()
    for await (const message of from) {
      if (isStopped) message.nak()
      else inHand.set(message, deliver(message).catch(consumer.onError))
      if (inHand.size >= consumer.concurrency) await new Promise<void>((resolve) => (onRoom = resolve))
    }
  }

  const flowing = (async () => {
    while (!isStopped && !isClosed()) {
      try {
        await flow((messages ??= await open()))
      } catch (error) {
        if (!isStopped && !isClosed()) consumer.onError(error)
        await systemClock.sleep(RETRY_MS)
      }
      messages = undefined
    }
  })()

  return {
    async stop() {
      isStopped = true
      messages?.stop()
      await flowing
      await Promise.all(inHand.values())
      clearInterval(keepAlive)
    },
  }
}
