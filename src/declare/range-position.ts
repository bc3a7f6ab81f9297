import type * as t from 'io-ts'
import { CqlformError } from '../base/diagnostic.js'
import { shapeOf } from '../codec/derive/derive.js'
import { isOptional, type Shape } from '../codec/shape.js'

/** The types that count in whole steps, with the bytes that each takes. */
export const POSITION_WIDTHS = { timestamp: 8, date: 4, time: 8, bigint: 8, int: 4, smallint: 2, tinyint: 1 } as const

export type PositionType = keyof typeof POSITION_WIDTHS

/** The type of the property that places an item. In a tagged union, every variant needs it. */
export function positionOf(item: t.Any, by: string, path: string): PositionType {
  const [first, ...others] = new Set(typesOfProperty(shapeOf(item), by))
  if (first && first in POSITION_WIDTHS && others.length === 0) return first as PositionType
  throw new CqlformError({
    code: 'invalid-fallback-setting',
    message: `${path}.${by} cannot place an item in a range.`,
    fix: `Choose a required field of one of these types: ${Object.keys(POSITION_WIDTHS).join(', ')}.`,
  })
}

function typesOfProperty({ form }: Shape, property: string): (string | undefined)[] {
  if (form.kind === 'sum') return form.members.flatMap(({ declared }) => typesOfProperty(declared, property))
  const shape = form.kind === 'record' ? form.members.find((member) => member.property === property)?.shape : undefined
  return [shape?.form.kind === 'native' && !isOptional(shape) ? shape.form.name : undefined]
}
