import { cql } from 'cqlform'
import { saga } from 'cqlform/saga'
import * as t from 'io-ts'

export const Order = t.type({ customer: t.string, cents: cql.int }, 'VipOrder')

/** The money is held first and taken last, so a customer pays only once both benefits are theirs. */
export const vipPurchase = saga('vip_purchase', {
  input: Order,
  defaults: { timeout: '5s' },
  steps: {
    reserve: { result: t.type({ held: cql.int }) },
    bonus: { after: ['reserve'] },
    pro: { after: ['reserve'] },
    charge: { after: ['bonus', 'pro'] },
  },
})
