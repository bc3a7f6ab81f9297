import * as t from 'io-ts'
import { cached, cachedRange } from '../../dist/fallback/index.js'
import { cql } from '../../dist/index.js'

// Every name is one word, so that hand-written code can run these same codecs on the driver's rows with no renaming.
const Address = t.type({ street: t.string, city: t.string, zip: t.string }, 'Address')
const Owner = t.type({ id: cql.int, name: t.string, address: Address }, 'Owner')
const Price = t.type({ amount: t.number, currency: t.string }, 'Price')
export const Offer = t.type(
  { id: cql.int, title: t.string, active: t.boolean, at: cql.timestamp, price: Price },
  'Offer',
)
export const Catalogue = t.type({ owner: Owner, offers: t.array(Offer) }, 'Catalogue')

export const getCatalogue = cached('get_catalogue', { args: [cql.int], result: Catalogue, ttl: '30d' })
export const getOffers = cachedRange('get_offers', { args: [cql.int], item: Offer, by: 'at', ttl: '30d' })

/** One for each second from `from` to before `to`. */
export function offersBetween(from, to) {
  return Array.from({ length: (to - from) / 1000 }, (_, id) => ({
    id,
    title: `Offer number ${id} of the season`,
    active: id % 2 === 0,
    at: new Date(Number(from) + id * 1000),
    price: { amount: id * 1.25, currency: 'EUR' },
  }))
}

export const catalogue = {
  owner: { id: 7, name: 'Ann Example', address: { street: '1 Harbour Street', city: 'Oslo', zip: '0150' } },
  offers: offersBetween(0, 20_000),
}
