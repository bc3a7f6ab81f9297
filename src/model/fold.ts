import { isLeft } from 'fp-ts/lib/Either.js'
import { compareText } from '../base/collections.js'
import { describeLocation, type Note } from '../base/diagnostic.js'
import { listed } from '../base/text.js'
import { OFFLINE } from './capabilities.js'
import { type Change, targetOf } from './change.js'
import { tableKeyOf } from './dependencies.js'
import { Draft } from './draft.js'
import { sameDefinition, sameOptions } from './equality.js'
import { findRootCauses } from './fold-failures.js'
import { keyOf, kindOfKey, labelOf, labelOfKey, nameKeyOf } from './identity.js'
import { defaultIndexName } from './index-identity.js'
import { applyChange, checkNew } from './rules/apply-change.js'
import { Hearing, type Refusal, type Server } from './rules/hearing.js'
import type { Keyspace, ObjectKey, SchemaObject } from './schema.js'
import type { DesiredSchema, ObjectSource, Source, Statement } from './source.js'
import { changeThatApplies, modernise, passedOver, sourceAfter } from './statement-effects.js'
import { StatementQueues } from './statement-queues.js'

const IMAGINED: Server = { capabilities: OFFLINE, isImagined: true }

/** A keyspace that files use without declaring it. */
export function bareKeyspace(name: string): Keyspace {
  return { kind: 'keyspace', keyspace: name, name, options: {} }
}

/** Runs all statements against an imagined server. Those on one object keep their order; each waits for what it names. */
export function foldSources(sources: readonly Source[]): DesiredSchema {
  const statements = sources.flatMap((source) => source.statements).map(modernise)
  const fold = new Fold()
  fold.assumeKeyspaces(
    statements,
    sources.flatMap(({ broken }) => broken),
  )
  for (const statement of statements) fold.queues.add(subjectOf(statement.change), statement)
  const { unsound, failed, errors, unreadable } = findRootCauses(sources, fold.queues, fold.draft)
  const all = [...fold.draft.schema]
  const isDeclared = (object: SchemaObject): boolean =>
    object.kind !== 'keyspace' || Object.keys(object.options).length > 0
  return {
    schema: new Map(all.filter(([key, object]) => !unsound.has(key) && isDeclared(object))),
    keyspaces: [...new Set([...fold.draft.schema.keys(), ...unsound.keys()])]
      .filter((key) => kindOfKey(key) === 'keyspace')
      .map(labelOfKey)
      .sort(compareText),
    sources: fold.sources,
    errors,
    failed,
    unsound,
    unreadable,
    notes: [
      ...sources.flatMap((source) => source.notes),
      ...translationNote(statements),
      ...fold.notes,
      ...[...fold.idleNotes.values()].flat(),
    ],
    notRun: sources.flatMap((source) => source.notRun),
  }
}

function translationNote(statements: readonly Statement[]): Note[] {
  const spellings = new Set(statements.flatMap(({ outdated = [] }) => outdated))
  if (spellings.size === 0) return []
  const at = statements.find(({ outdated = [] }) => outdated.length > 0)?.at
  return [
    {
      message: `Spellings of older servers were translated, or left out as having no effect: ${listed([...spellings], 20)}.`,
      at,
    },
  ]
}

function subjectOf(change: Change): ObjectKey {
  if (change.kind !== 'Create' || change.object.kind !== 'index' || change.object.name)
    return nameKeyOf(targetOf(change))
  return keyOf({ ...change.object, name: defaultIndexName(change.object.table, change.object.targets) })
}

class Fold {
  readonly draft = new Draft()
  readonly sources = new Map<ObjectKey, ObjectSource>()
  readonly notes: Note[] = []
  /** By statement, since one that waits is tried again. */
  readonly idleNotes = new Map<Statement, Note[]>()
  readonly queues = new StatementQueues(this)

  exists(subject: ObjectKey): boolean {
    return this.draft.get(subject) !== undefined
  }

  assumeKeyspaces(statements: readonly Statement[], broken: readonly ObjectKey[]): void {
    const used = new Set(
      statements.flatMap(({ change }) => (change.kind === 'Drop' ? [] : [targetOf(change).keyspace])),
    )
    for (const key of broken) for (const [name] of labelOfKey(key).matchAll(/^\w+(?=\.)/g)) used.add(name)
    for (const { change } of statements)
      if (change.kind === 'Create' && change.object.kind === 'keyspace') used.delete(change.object.name)
    this.draft.commit({ put: [...used].map(bareKeyspace) })
  }

  attempt(statement: Statement): readonly Refusal[] {
    const change = changeThatApplies(statement, this.draft)
    if (statement.ifObject || statement.ifMember) this.idleNotes.set(statement, passedOver(statement, this.draft))
    if (!change) return []
    const table = change.kind === 'Create' ? tableKeyOf(change.object) : undefined
    if (table && this.queues.isBehind(table, statement))
      return [{ code: 'unknown-object', message: 'Its table is not complete.', awaits: table }]
    const verdict = applyChange(this.draft, change, IMAGINED)
    if (isLeft(verdict))
      return change.kind === 'Create' ? this.weighRepeat(statement, change.object, verdict.left) : verdict.left
    const key = keyOf(targetOf(verdict.right.change))
    this.draft.commit(verdict.right)
    for (const removed of verdict.right.remove ?? []) this.sources.delete(removed)
    if (change.kind !== 'Drop') this.sources.set(key, sourceAfter(this.sources.get(key), statement, change))
    else if (change.target.kind === 'keyspace') this.noteDroppedKeyspace(statement, change.target.name)
    return []
  }

  private noteDroppedKeyspace({ at }: Statement, name: string): void {
    this.notes.push({
      object: name,
      at,
      message: 'DROP KEYSPACE only clears what the files declared before it. The live keyspace is never dropped.',
    })
  }

  /** A second CREATE is no mistake if it says IF NOT EXISTS, or is the same declaration reached again. */
  private weighRepeat(statement: Statement, written: SchemaObject, refusals: readonly Refusal[]): readonly Refusal[] {
    const [only, ...more] = refusals
    const heldBy = only?.code === 'duplicate-object' && more.length === 0 ? only.obstacles?.[0] : undefined
    const first = heldBy && this.draft.get(heldBy)
    if (!only || !heldBy || first?.kind !== written.kind) return refusals
    const source = this.sources.get(heldBy)
    const where = source?.at ? ` at ${describeLocation(source.at)}` : ''
    const again = checkNew(new Hearing(this.draft, written.keyspace, IMAGINED), written)
    const isAlike = sameDefinition(again, first, this.draft, OFFLINE) && sameOptions(again, first)
    if (isAlike && (statement.shared || source?.shared) && again.name === first.name) {
      this.sources.set(heldBy, mergeSources(source, statement))
      return []
    }
    if (!statement.ifObject || source?.shared)
      return [{ ...only, fix: `The other is declared${where}${isAlike ? '' : ', and differs'}.` }]
    if (!isAlike) {
      const message = `IF NOT EXISTS makes this second, different definition count for nothing. The one${where} stands.`
      this.notes.push({ object: labelOf(first), at: statement.at, message })
    }
    return []
  }
}

function mergeSources(first: ObjectSource | undefined, { members: more = new Map() }: Statement): ObjectSource {
  const members = new Map(first?.members)
  for (const [name, member] of more) {
    const {
      at = member.at,
      renamedFrom = member.renamedFrom,
      noteWhenAdded = member.noteWhenAdded,
    } = members.get(name) ?? {}
    members.set(name, { at, renamedFrom, noteWhenAdded })
  }
  return { ...first, members }
}
