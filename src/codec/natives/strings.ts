/// <reference lib="es2024.string" />
import type { Writer } from '../cells.js'
import type { Native } from './native.js'
import * as orders from './orders.js'
import type { Spelling } from './spellings.js'

/** Up to here, a loop beats a call into Node. */
const SHORT_TEXT = 48

function writeText(writer: Writer, text: string): void {
  const { length } = text
  if (length <= SHORT_TEXT) {
    const start = writer.claim(length)
    const { bytes } = writer
    let seen = 0
    for (let index = 0; index < length; index++) seen |= bytes[start + index] = text.charCodeAt(index)
    if (seen < 0x80) return
    writer.at = start
  }
  const start = writer.claim(length * 3)
  writer.at = start + writer.bytes.write(text, start)
}

export const text: Native<string> = {
  expected: 'a string with no lone surrogate',
  builtIn: { tag: 'StringType', name: 'string' },
  mayBeEmpty: true,
  isString: true,
  compare: orders.byBytes,
  is: (value): value is string => typeof value === 'string' && value.isWellFormed(),
  write: writeText,
  read: (bytes, at, size) => bytes.toString(undefined, at, at + size),
  key: (value) => JSON.stringify(value),
}

export const ascii: Native<string> = {
  ...text,
  expected: 'an ASCII string',
  builtIn: undefined,
  is: (value): value is string => typeof value === 'string' && !/\P{ASCII}/u.test(value),
}

export const blob: Native<Buffer> = {
  expected: 'a Buffer',
  mayBeEmpty: true,
  compare: orders.byBytes,
  is: (value) => Buffer.isBuffer(value),
  write: (writer, value) => writer.append(value),
  // A copy, so that a small value does not keep a whole response alive.
  read: (bytes, at, size) => Buffer.from(bytes.subarray(at, at + size)),
  key: (value) => `0x${value.toString('hex')}`,
}

export function spelt(
  spelling: Spelling,
  rest: Pick<Native, 'expected' | 'compare' | 'size' | 'packs'>,
): Native<string> {
  // `write` follows `is` on the same value, and need not parse it again.
  let last: { text: string; bytes: Buffer | undefined } | undefined
  const parse = (text: string): Buffer | undefined =>
    (last = last?.text === text ? last : { text, bytes: spelling.parse(text) }).bytes
  const normalise = (value: unknown): string | undefined => {
    const bytes = typeof value === 'string' ? parse(value) : undefined
    return bytes && spelling.print(bytes)
  }
  return {
    ...rest,
    isString: true,
    normalise,
    is: (value): value is string => typeof value === 'string' && normalise(value) === value,
    write: (writer, value) => writer.append(parse(value) as Buffer),
    read: (bytes, at, size) => spelling.print(bytes.subarray(at, at + size)),
    key: text.key,
  }
}
