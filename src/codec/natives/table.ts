import type { NativeName } from '../../model/data-type.js'
import type { Native } from './native.js'
import { boolean, double, float, int, integer, long, varint } from './numbers.js'
import * as orders from './orders.js'
import * as spellings from './spellings.js'
import { ascii, blob, spelt, text } from './strings.js'
import { duration, timestamp } from './times.js'

/** Drives the `cql.*` codecs, derivation, bytes, cache keys and `pull --as ts`. */
export const NATIVES = {
  ascii,
  bigint: long,
  blob,
  boolean,
  counter: long,
  date: spelt(spellings.date, { expected: "a date spelt like '2030-12-31'", size: 4, compare: orders.byBytes }),
  decimal: spelt(spellings.decimal, {
    expected: "a decimal in a string, spelt like '-0.50' or '1.5e+300'",
    compare: orders.byDecimal,
  }),
  double,
  duration,
  float,
  inet: spelt(spellings.inet, {
    expected: "an IP address in its shortest lower-case spelling, like '10.0.0.1' or '2001:db8::1'",
    compare: orders.byBytes,
  }),
  int,
  smallint: integer(2),
  text,
  time: spelt(spellings.time, {
    expected: "a time spelt like '09:30:00' or '09:30:00.250', with as few of 0, 3, 6 or 9 places as it needs",
    size: 8,
    compare: orders.byBytes,
  }),
  timestamp,
  timeuuid: spelt(spellings.timeuuid, {
    expected: 'a version 1 UUID in lower case',
    size: 16,
    packs: true,
    compare: orders.byTimeuuid,
  }),
  tinyint: integer(1),
  uuid: spelt(spellings.uuid, { expected: 'a UUID in lower case', size: 16, packs: true, compare: orders.byUuid }),
  varint,
} satisfies Record<NativeName, Native>

export function nativeNamed(name: NativeName): Native {
  return NATIVES[name]
}
