import type * as t from 'io-ts'
import { cql } from '../../codec/cql.js'
import { compileCodec, type WireCodec } from '../../codec/wire.js'
import { POSITION_WIDTHS, type PositionType } from '../../declare/range-position.js'

/** A range's positions as whole numbers in the server's order, so that ranges can be cut and joined exactly. */
export class Positions {
  readonly #codec: WireCodec<unknown>
  readonly #width: number
  readonly #isSigned: boolean

  constructor(type: PositionType) {
    this.#codec = compileCodec<t.Any>(cql[type], () => undefined, { path: 'position' })
    this.#width = POSITION_WIDTHS[type]
    this.#isSigned = type !== 'date'
  }

  fromValue(value: unknown): bigint {
    return this.fromCell(this.#codec.encode(value) as Buffer)
  }

  toValue(position: bigint): unknown {
    return this.#codec.decode(this.toCell(position))
  }

  fromCell(cell: Buffer): bigint {
    if (this.#width === 8) return cell.readBigInt64BE()
    return BigInt(this.#isSigned ? cell.readIntBE(0, this.#width) : cell.readUIntBE(0, this.#width))
  }

  toCell(position: bigint): Buffer {
    const cell = Buffer.allocUnsafe(8)
    cell.writeBigInt64BE(position)
    return cell.subarray(8 - this.#width)
  }
}
