import { malformed } from '../cells.js'
import { readVarint, varintBytes } from './integers.js'

/** A native type that JavaScript holds as a string. `print` gives the one spelling that comes back equal. */
export interface Spelling {
  parse(text: string): Buffer | undefined
  print(bytes: Buffer): string
}

const UUID = /^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i

export const uuid: Spelling = {
  parse: (text) => (UUID.test(text) ? Buffer.from(text.replaceAll('-', ''), 'hex') : undefined),
  print(bytes) {
    const hex = bytes.toString('hex')
    return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-${hex.slice(12, 16)}-${hex.slice(16, 20)}-${hex.slice(20)}`
  },
}

export const timeuuid: Spelling = { ...uuid, parse: (text) => (text[14] === '1' ? uuid.parse(text) : undefined) }

const DAY_MS = 86_400_000
const EPOCH_DAY = 2 ** 31

export const date: Spelling = {
  parse(text) {
    const day = new Date(`${text}T00:00:00Z`)
    // Date takes the 30th of February for a day in March.
    if (!/^([+-]\d\d)?\d{4}-\d\d-\d\d$/.test(text) || day.getUTCDate() !== Number(text.slice(-2))) return undefined
    const bytes = Buffer.allocUnsafe(4)
    bytes.writeUInt32BE(day.getTime() / DAY_MS + EPOCH_DAY)
    return bytes
  },
  print: (bytes) => new Date((bytes.readUInt32BE() - EPOCH_DAY) * DAY_MS).toISOString().replace(/T.*/, ''),
}

const SECOND_NS = 1_000_000_000

export const time: Spelling = {
  parse(text) {
    const [, hours, minutes, seconds = 0, fraction = ''] =
      /^([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,9}))?)?$/.exec(text) ?? []
    if (hours === undefined) return undefined
    const whole = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds)
    const bytes = Buffer.allocUnsafe(8)
    bytes.writeBigInt64BE(BigInt(whole * SECOND_NS + Number(fraction.padEnd(9, '0'))))
    return bytes
  },
  print(bytes) {
    const nanoseconds = Number(bytes.readBigInt64BE())
    const clock = new Date(Math.floor(nanoseconds / SECOND_NS) * 1000).toISOString().slice(11, 19)
    return `${clock}.${String(nanoseconds % SECOND_NS).padStart(9, '0')}`.replace(/\.?(000)+$/, '')
  },
}

const IPV4 = /^((25[0-5]|(2[0-4]|1\d|[1-9])?\d)(\.(?!$)|$)){4}$/
const IPV4_IN_IPV6 = Buffer.from('00000000000000000000ffff', 'hex')

function shortIpv6(text: string): string | undefined {
  const url = `http://[${text}]`
  return /^[\da-f:.]+$/i.test(text) && URL.canParse(url) ? new URL(url).hostname.slice(1, -1) : undefined
}

export const inet: Spelling = {
  parse(text) {
    if (IPV4.test(text)) return Buffer.from(text.split('.').map(Number))
    const [head, tail = ''] = (shortIpv6(text)?.split('::') ?? []).map((half) =>
      half.replace(/([\da-f]+):?/g, (_, group: string) => group.padStart(4, '0')),
    )
    return head === undefined ? undefined : Buffer.from(head.padEnd(32 - tail.length, '0') + tail, 'hex')
  },
  print(bytes) {
    if (bytes.length === 4) return bytes.join('.')
    if (bytes.length !== 16) throw malformed()
    // As Node spells the address of an IPv4 client on a dual-stack socket.
    if (bytes.subarray(0, 12).equals(IPV4_IN_IPV6)) return `::ffff:${bytes.subarray(12).join('.')}`
    return shortIpv6(bytes.toString('hex').replace(/.{4}(?!$)/g, '$&:')) ?? ''
  },
}

/** Beyond this many zeros after the point, a decimal is spelt with an exponent. */
const MOST_LEADING_ZEROS = 100

export function readDecimal(bytes: Buffer): { unscaled: bigint; scale: number } {
  return { unscaled: readVarint(bytes, 4, bytes.length - 4), scale: bytes.readInt32BE() }
}

export const decimal: Spelling = {
  parse(text) {
    const [, whole, fraction = '', exponent = 0] = /^([+-]?\d+)(?:\.(\d+))?(?:e([+-]?\d+))?$/i.exec(text) ?? []
    const scale = fraction.length - Number(exponent)
    if (whole === undefined || (scale | 0) !== scale) return undefined
    const bytes = Buffer.concat([Buffer.alloc(4), varintBytes(BigInt(whole + fraction))])
    bytes.writeInt32BE(scale)
    return bytes
  },
  print(bytes) {
    const { unscaled, scale } = readDecimal(bytes)
    const sign = unscaled < 0n ? '-' : ''
    const digits = String(unscaled).slice(sign.length)
    const withPoint = (all: string, places: number): string =>
      places === 0 ? sign + all : `${sign}${all.slice(0, -places)}.${all.slice(-places)}`
    if (scale >= 0 && scale <= digits.length + MOST_LEADING_ZEROS)
      return withPoint(digits.padStart(scale + 1, '0'), scale)
    const exponent = digits.length - 1 - scale
    return `${withPoint(digits, digits.length - 1)}e${exponent < 0 ? '' : '+'}${exponent}`
  },
}
