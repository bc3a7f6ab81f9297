import type { Writer } from '../cells.js'
import type { Comparator } from './orders.js'

/** All that cqlform knows of one native type. */
export interface Native<Value = unknown> {
  /** Completes "must be ...". */
  readonly expected: string
  /** The codec of io-ts itself that stands for this type, if one does. */
  readonly builtIn?: { readonly tag: string; readonly name: string }
  /** The size of every value. */
  readonly size?: number
  /** Whether a vector holds its values without a size before each. */
  readonly packs?: boolean
  /** Whether no bytes at all are a value. For the other types they read as null. */
  readonly mayBeEmpty?: boolean
  readonly isString?: boolean
  readonly compare: Comparator
  /** True only for what comes back equal. A `float` is the exception: it is rounded to 32 bits. */
  is(this: void, value: unknown): value is Value
  /** Turns another spelling of a value into the one that `is` accepts. */
  normalise?(this: void, value: unknown): unknown
  write(this: void, writer: Writer, value: Value): void
  read(this: void, bytes: Buffer, at: number, size: number): Value
  /** Part of stored cache keys, so it must never change. */
  key(this: void, value: Value): string
}
