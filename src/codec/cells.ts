import { Refusal } from './refusal.js'

/** A cell is a 32-bit size and then that many bytes. A negative size is null. */
export const SIZE_BYTES = 4

const USUAL_CAPACITY = 4096
const KEPT_CAPACITY = 65_536

/** A reusable buffer that grows as cells are written to it. */
export class Writer {
  bytes = Buffer.allocUnsafeSlow(USUAL_CAPACITY)
  view = new DataView(this.bytes.buffer)
  at = 0

  /** Moves past `size` bytes and returns where they start. It may replace `bytes` and `view`, so call it first. */
  claim(size: number): number {
    const start = this.at
    this.at = start + size
    if (this.at > this.bytes.length) this.resize(this.at * 2, start)
    return start
  }

  int32(value: number): void {
    const start = this.claim(4)
    this.view.setInt32(start, value)
  }

  append(bytes: Uint8Array): void {
    const start = this.claim(bytes.length)
    this.bytes.set(bytes, start)
  }

  open(): number {
    return this.claim(SIZE_BYTES)
  }

  close(start: number): void {
    this.view.setInt32(start, this.at - start - SIZE_BYTES)
  }

  /** Removes all that was written from `start` on, and returns a copy of it. */
  cut(start: number): Buffer {
    const copy = Buffer.allocUnsafe(this.at - start)
    this.bytes.copy(copy, 0, start, this.at)
    this.at = start
    return copy
  }

  reset(): void {
    this.at = 0
    if (this.bytes.length > KEPT_CAPACITY) this.resize(USUAL_CAPACITY, 0)
  }

  private resize(capacity: number, used: number): void {
    const bytes = Buffer.allocUnsafeSlow(capacity)
    this.bytes.copy(bytes, 0, 0, used)
    this.bytes = bytes
    this.view = new DataView(bytes.buffer)
  }
}

export function malformed(): Refusal {
  return new Refusal('is not well-formed for its type')
}

/** The size of the cell at `at`, which must lie before `end`. A record that has ended reads as nulls. */
export function sizeAt(bytes: Buffer, at: number, end: number): number {
  if (at >= end) return -1
  const size = bytes.readInt32BE(at)
  if (at + SIZE_BYTES + Math.max(size, 0) > end) throw malformed()
  return size
}

/** The cells of a tuple or user type, or those after a collection's count. */
export function splitCells(bytes: Buffer, from = 0): (Buffer | null)[] {
  const cells: (Buffer | null)[] = []
  for (let at = from; at < bytes.length; ) {
    const size = sizeAt(bytes, at, bytes.length)
    at += SIZE_BYTES
    cells.push(size < 0 ? null : bytes.subarray(at, (at += size)))
  }
  return cells
}
