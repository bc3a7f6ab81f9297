import { cql, keyspace } from 'cqlform'
import { cached } from 'cqlform/fallback'
import * as t from 'io-ts'

export const shop = keyspace({ replication: { class: 'NetworkTopologyStrategy', replication_factor: 1 } })

const Product = t.type({ name: t.string, cents: cql.int, tags: t.array(t.string) }, 'Product')

export const getProduct = cached('get_product', { args: [t.string], result: Product, ttl: '365d' })
