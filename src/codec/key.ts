import type * as t from 'io-ts'
import { compareText } from '../base/collections.js'
import { throwIfAny } from '../base/diagnostic.js'
import { Catalog } from './catalog.js'
import { shapeOf } from './derive/derive.js'
import { once } from './generate.js'
import { accepts } from './natives/native.js'
import { nativeNamed } from './natives/table.js'
import { explainRefusal, mismatch, Refusal, within } from './refusal.js'
import type { Form, Problem, RecordForm, Shape } from './shape.js'
import { entriesOf, itemsOf, plainObject, propertyOf, runChecks, unknownTag } from './values.js'

type Spell = (value: unknown) => string

/** How an absent value is spelt where it has to hold a place. */
const ABSENT = '_'

export interface KeyOptions {
  /** Leaves undeclared properties and arguments out of the key, where they are otherwise refused. */
  readonly ignoreUndeclared?: boolean
}

/**
 * Spells arguments in one canonical way, whatever the order of their fields, sets and maps. An absent field leaves no
 * trace, so a new optional field, argument or variant changes no existing key. Keys are stored: never change the form.
 * The function throws `value-refused` or `undeclared-property`.
 */
export function compileKey(codecs: readonly t.Any[], options: KeyOptions = {}): (args: readonly unknown[]) => string {
  const shapes = codecs.map(shapeOf)
  throwIfAny(shapes.flatMap((shape, at) => keyProblems(shape, `args[${at}]`)))
  const spells = shapes.map(spellerFor(options))
  return (args) => {
    try {
      const extra = options.ignoreUndeclared ? -1 : args.findLastIndex((arg) => arg !== undefined)
      if (extra >= spells.length) throw undeclared(`[${extra}]`)
      const parts = spellEach(spells, (spell, at) => spell(args[at]))
      while (parts.at(-1) === ABSENT) parts.pop()
      return `[${parts.join(',')}]`
    } catch (error) {
      throw explainRefusal(error, 'args', 'value-refused')
    }
  }
}

function keyProblems(shape: Shape, path: string): Problem[] {
  const catalog = new Catalog({ keyOnly: true })
  const problems: Problem[] = []
  catalog.typeOf(shape, path, problems)
  return [...problems, ...catalog.takeTypes().flatMap((type) => type.problems)]
}

function spellerFor({ ignoreUndeclared = false }: KeyOptions): (shape: Shape) => Spell {
  const spellForm = once((form: Form) => formSpeller(form, spellOf, ignoreUndeclared))
  function spellOf({ form, checks, acceptsNull, acceptsUndefined }: Shape): Spell {
    const spell = spellForm(form)
    return (value) => {
      if (value === undefined && acceptsUndefined) return ABSENT
      // Where both are allowed, a backend may tell them apart.
      if (value === null && acceptsNull) return acceptsUndefined ? 'null' : ABSENT
      const text = spell(value)
      runChecks(checks, value)
      return text
    }
  }
  return spellOf
}

function formSpeller(form: Form, spellOf: (shape: Shape) => Spell, ignoreUndeclared: boolean): Spell {
  switch (form.kind) {
    case 'native':
    case 'custom': {
      const native = nativeNamed(form.kind === 'native' ? form.name : 'blob')
      return (value) => {
        if (!accepts(native, value)) throw mismatch(value, native.expected)
        return native.key(value)
      }
    }
    case 'list':
    case 'vector': {
      const spell = spellOf(form.element)
      return (value) => `[${spellEach(itemsOf(form, value), spell).join(',')}]`
    }
    case 'set': {
      const spell = spellOf(form.element)
      return (value) => unordered(spellEach(itemsOf(form, value), spell))
    }
    case 'map': {
      const [spellKey, spellValue] = [spellOf(form.key), spellOf(form.value)]
      return (map) => {
        const { keys, values } = entriesOf(form, map)
        return unordered(spellEach(keys, (key, at) => `${spellKey(key)}:${spellValue(values[at])}`))
      }
    }
    case 'tuple': {
      const spells = form.items.map(spellOf)
      return (value) => {
        const items = itemsOf(form, value)
        return `[${spellEach(spells, (spell, at) => spell(items[at])).join(',')}]`
      }
    }
    case 'record':
      return recordSpeller(form, spellOf, ignoreUndeclared || form.exact === true)
    case 'sum': {
      const variants = new Map<unknown, Spell>(form.members.map(({ tag, declared }) => [tag.value, spellOf(declared)]))
      return (value) => {
        const spell = variants.get(propertyOf(plainObject(value), form.tagProperty))
        if (!spell) throw unknownTag(form)
        return spell(value)
      }
    }
    case 'converted': {
      const spell = spellOf(form.stored)
      return (value) => spell(form.toStored(value))
    }
    default:
      throw new TypeError('Only a shape that has been checked can be compiled.')
  }
}

function spellEach<Item>(items: readonly Item[], spell: (item: Item, at: number) => string): string[] {
  const parts: string[] = []
  try {
    for (const item of items) parts.push(spell(item, parts.length))
  } catch (error) {
    throw within(error, `[${parts.length}]`)
  }
  return parts
}

function unordered(parts: string[]): string {
  return `{${parts.sort().join(',')}}`
}

function recordSpeller({ members }: RecordForm, spellOf: (shape: Shape) => Spell, isExact: boolean): Spell {
  const declared = new Set<PropertyKey>(members.map(({ property }) => property))
  const fields = members
    .toSorted((a, b) => compareText(a.name, b.name))
    .map(({ property, name, shape }) => ({ property, label: `${JSON.stringify(name)}:`, spell: spellOf(shape) }))
  return (value) => {
    const object = plainObject(value)
    if (!isExact) refuseUndeclared(object, declared)
    let text = ''
    for (const { property, label, spell } of fields) {
      try {
        const part = spell(propertyOf(object, property))
        if (part !== ABSENT) text += `${text && ','}${label}${part}`
      } catch (error) {
        throw within(error, `.${property}`)
      }
    }
    return `{${text}}`
  }
}

/** A class's getters count as properties, and its methods do not. */
function refuseUndeclared(object: Readonly<Record<PropertyKey, unknown>>, declared: ReadonlySet<PropertyKey>): void {
  for (let owner: object | null = object; owner && owner !== Object.prototype; owner = Reflect.getPrototypeOf(owner)) {
    for (const property of Reflect.ownKeys(owner)) {
      if (declared.has(property) || object[property] === undefined) continue
      const isMachinery = owner !== object && (property === '__proto__' || typeof object[property] === 'function')
      if (!isMachinery) throw undeclared(`.${String(property)}`)
    }
  }
}

function undeclared(step: string): Refusal {
  return within(new Refusal('is not declared', 'undeclared-property'), step)
}
