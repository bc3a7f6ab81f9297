// Two mistakes: Address.zip and Money.amount change their types. The new column of products is sound.
import { cql, keyspace, table } from 'cqlform'
import * as t from 'io-ts'

export const shop = keyspace({ replication: { class: 'NetworkTopologyStrategy', replication_factor: 1 } })

export const Address = t.intersection(
  [t.type({ street: t.string, city: t.string, zip: cql.int }), t.partial({ doorCode: t.string })],
  'Address',
)

export const Money = t.type({ amount: t.number, currency: t.keyof({ EUR: null, USD: null }) }, 'Money')

export const Item = t.type({ sku: t.string, quantity: cql.int, unitPrice: Money }, 'Item')

export const Payment = t.union(
  [
    t.type({ kind: t.literal('card'), lastFour: t.string }),
    t.type({ kind: t.literal('cash') }),
    t.type({ kind: t.literal('voucher'), code: t.string, validUntil: cql.date }),
  ],
  'Payment',
)

export const orders = table('orders', {
  columns: {
    customerId: cql.bigint,
    placedAt: cql.timestamp,
    shipTo: Address,
    items: t.array(Item),
    payment: Payment,
    giftNote: cql.optional(t.string),
  },
  partitionKey: ['customerId'],
  clusteringKey: ['placedAt'],
  clusteringOrder: { placedAt: 'desc' },
})

export const products = table('products', {
  columns: { sku: t.string, title: t.string, tags: cql.set(t.string), inStock: cql.optional(cql.int) },
  partitionKey: ['sku'],
})
