// The VIP purchase of the examples, with a step that joins it and policies that outlast a restart.
import { extendSaga, postgresMarkers, saga } from 'cqlform/saga'
import { Order, vipPurchase } from '../../../examples/vip-purchase/schema.js'
import { services as example } from '../../../examples/vip-purchase/services.js'

const defaults = { timeout: '4s', attempts: 6, backoff: '200ms', maxBackoff: '3s' }
export const purchase = saga('vip_purchase', { input: Order, defaults, steps: vipPurchase.steps })
export const withReceipt = extendSaga(purchase, { receipt: { after: ['charge'], optional: true } })

export const services = example
export const SERVICE_OF = { reserve: 'billing', charge: 'billing', bonus: 'loyalty', pro: 'accounts' }

export function receiptHandlers(pool) {
  return { receipt: { run: (call) => postgresMarkers(pool).run(call, async () => {}) } }
}

/** The same numbers from 0 to 1 for the same seed. */
export function seeded(seed) {
  let state = Math.imul(seed, 2654435761) >>> 0
  return () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return state / 2 ** 32
  }
}
