import { type DataType, innerTypes, isCollection, isNative, isUnfrozen, spellType, typesWithin } from '../data-type.js'
import type { Hearing } from './hearing.js'

/** What holds for a type wherever it is written. */
export function checkDataType(hearing: Hearing, written: DataType, member?: string): void {
  const refuse = (problem: string, fix?: string): void =>
    hearing.refuse('invalid-type', `${member ?? 'The type'} is ${spellType(written)}, but ${problem}.`, { member, fix })
  for (const type of typesWithin(written)) {
    const inner = innerTypes(type)
    const unfrozen = isCollection(type) && inner.find(isUnfrozen)
    if (unfrozen)
      refuse('a collection or user type inside a collection must be frozen', `Write frozen<${spellType(unfrozen)}>.`)
    if (inner.some((each) => isNative(each, 'counter'))) refuse('a counter cannot be inside another type')
    const [first] = inner
    if ((type.kind === 'set' || type.kind === 'map') && first && isNative(first, 'duration')) {
      refuse("durations have no order, so they cannot be a set's elements or a map's keys")
    }
    if (type.kind === 'udt') hearing.need({ kind: 'type', keyspace: hearing.keyspace, name: type.name }, member)
    if (type.kind === 'vector') {
      hearing.needFeature('vectors', member)
      hearing.needAtMost('vector_dimensions_fail_threshold', type.dimensions)
      if (type.dimensions < 1) refuse('a vector needs at least one dimension')
    }
  }
}
