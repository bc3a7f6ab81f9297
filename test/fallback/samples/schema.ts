import * as t from 'io-ts'
import { cql } from '../../../src/codec/cql.js'
import { cached, cachedRange } from '../../../src/fallback/index.js'

const User = t.type({ id: cql.bigint, roles: cql.set(t.string), since: cql.optional(cql.timestamp) }, 'User')
const Offer = t.type({ title: t.string, tags: t.array(t.string) }, 'Offer')
const Visit = t.type({ day: cql.date, page: t.string }, 'Visit')

export const getOffer = cached('get_offer', { args: [User, cql.int], result: Offer, ttl: '30d' })
export const getVisits = cachedRange('get_visits', { args: [t.string], item: Visit, by: 'day', ttl: '30d' })
