import { compareText } from '../base/collections.js'
import type { Diagnostic } from '../base/diagnostic.js'
import { type Graph, reachable, sortGraph } from '../base/graph.js'
import { didYouMean } from '../base/suggest.js'
import { NATIVE_NAMES } from './data-type.js'
import { needsOf } from './dependencies.js'
import type { Draft } from './draft.js'
import { keyOf, kindOfKey, labelOfKey } from './identity.js'
import type { Refusal } from './rules/hearing.js'
import type { ObjectKey } from './schema.js'
import type { DesiredSchema, ObjectSource, Source, Statement } from './source.js'

/** A statement that was refused, or that still waits when all have been read. */
export interface Stuck {
  readonly subject: ObjectKey
  readonly statement: Statement
  readonly refusals: readonly Refusal[]
}

// Each suggestion compares a name with all others, so only the first mistakes get one.
const MOST_SUGGESTIONS = 20

/** Tells root causes from their consequences, so that each mistake is reported once. */
export class FoldFailures {
  private readonly refused: Stuck[] = []

  constructor(private readonly sources: readonly Source[]) {}

  add(refused: Stuck): void {
    this.refused.push(refused)
  }

  conclude(
    draft: Draft,
    waiting: readonly Stuck[],
    declared: ReadonlyMap<ObjectKey, ObjectSource>,
  ): Pick<DesiredSchema, 'errors' | 'failed' | 'unsound' | 'unreadable'> {
    const errors = this.sources.flatMap((source) => source.errors)
    const failed = new Set(this.sources.flatMap((source) => source.broken))
    const unreadable = errors.some(({ object }) => object === undefined)
    const stuck = [...this.refused, ...waiting]
    const unsound = new Map<ObjectKey, ObjectKey[]>([...failed].map((key) => [key, []]))
    const damaged = new Set([...failed, ...this.refused.map(({ subject }) => subject)])
    for (const { subject, statement, refusals } of stuck) {
      const needs = statement.change.kind === 'Create' ? needsOf(statement.change.object) : []
      const awaited = refusals.flatMap(({ awaits }) => awaits ?? [])
      unsound.set(
        subject,
        [...new Set([...(unsound.get(subject) ?? []), ...needs, ...awaited])].filter((key) => key !== subject),
      )
    }
    const refusedFirst = new Map(this.refused.toReversed().map((each) => [each.subject, each]))
    for (const each of stuck) {
      const followsAnother = ({ awaits }: Refusal): boolean => {
        if (awaits !== each.subject) return awaits !== undefined && unsound.has(awaits)
        const containsItself = each.statement.change.kind === 'Create'
        return containsItself || (damaged.has(awaits) && refusedFirst.get(awaits) !== each)
      }
      for (const refusal of each.refusals.filter((one) => !followsAnother(one))) {
        failed.add(each.subject)
        const fix = refusal.fix ?? (errors.length < MOST_SUGGESTIONS ? suggest(draft, refusal) : undefined)
        errors.push(diagnose(each.subject, each.statement, { ...refusal, fix }))
      }
    }
    for (const error of cycleErrors(waiting, failed)) errors.push(error)
    const holders = (key: ObjectKey): ObjectKey[] => draft.dependants(key).map(keyOf)
    for (const key of reachable(unsound.keys(), holders)) {
      const object = draft.get(key)
      const bareName = key.replace(/\(.*/s, '') as ObjectKey
      const needs = [
        ...(unsound.get(key) ?? []),
        ...(object ? needsOf(object) : []),
        ...(bareName !== key && unsound.has(bareName) ? [bareName] : []),
      ]
      if (unsound.has(key) || declared.has(key)) unsound.set(key, [...new Set(needs)])
    }
    return { errors: inFileOrder(errors), failed, unsound, unreadable }
  }
}

function diagnose(subject: ObjectKey, { at, members }: Statement, { code, message, fix, member }: Refusal): Diagnostic {
  return {
    code,
    message,
    object: labelOfKey(subject),
    at: (member !== undefined && members?.get(member)?.at) || at,
    ...(fix && { fix }),
  }
}

function suggest(draft: Draft, { code, awaits }: Refusal): string | undefined {
  if (!awaits || (code !== 'unknown-type' && code !== 'unknown-object')) return undefined
  const kind = kindOfKey(awaits)
  const names = [...draft.schema.values()].flatMap((object) => (object.kind === kind ? [object.name] : []))
  const typed = labelOfKey(awaits).replace(/^\w+\./, '')
  const habit = kind === 'type' ? SQL_TYPES.get(typed) : undefined
  // Of two that are as near, the one with the same initial wins: txet is text, not inet.
  const natives = NATIVE_NAMES.toSorted((a, b) => Number(b[0] === typed[0]) - Number(a[0] === typed[0]))
  return habit ? `Did you mean ${habit}?` : didYouMean(typed, kind === 'type' ? [...natives, ...names] : names)
}

const SQL_TYPES = new Map(
  Object.entries({
    string: 'text',
    integer: 'int',
    long: 'bigint',
    bool: 'boolean',
    datetime: 'timestamp',
    bytes: 'blob',
  }),
)

function cycleErrors(waiting: readonly Stuck[], failed: Set<ObjectKey>): Diagnostic[] {
  const bySubject = new Map(waiting.map((each) => [each.subject, each]))
  const awaitedBy = ({ subject, statement, refusals }: Stuck): ObjectKey[] =>
    refusals.flatMap(({ awaits }) =>
      awaits && (awaits !== subject || statement.change.kind === 'Create') ? [awaits] : [],
    )
  const graph: Graph<ObjectKey> = new Map(waiting.map((each) => [each.subject, awaitedBy(each)]))
  return sortGraph(graph).cycles.flatMap((cycle) => {
    const first = cycle[0] && bySubject.get(cycle[0])
    if (!first) return []
    failed.add(first.subject)
    const path = [...cycle.slice(0, 20), ...(cycle.length > 20 ? [] : [first.subject])].map(labelOfKey).join(' -> ')
    const member = first.refusals.find(({ awaits }) => awaits === (cycle[1] ?? cycle[0]))?.member
    return [
      diagnose(first.subject, first.statement, {
        code: 'dependency-cycle',
        message: `It would contain itself: ${path}.`,
        member,
      }),
    ]
  })
}

function inFileOrder(errors: readonly Diagnostic[]): Diagnostic[] {
  return errors.toSorted(
    (a, b) => compareText(a.at?.file ?? '', b.at?.file ?? '') || (a.at?.line ?? 0) - (b.at?.line ?? 0),
  )
}
