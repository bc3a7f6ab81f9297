import type { Diagnostic } from '../base/diagnostic.js'
import { tableKeyOf } from '../model/dependencies.js'
import { isInternal, keyOf, labelOf } from '../model/identity.js'
import type { ObjectKey, Schema, SchemaObject } from '../model/schema.js'
import type { Project } from './project.js'
import type { Ledger } from './records/ledger.js'

function isNamed(object: SchemaObject, name: string): boolean {
  return name === object.name || name === labelOf(object)
}

/** Whose each live object is, among the projects and other tools that share a keyspace. */
export class Ownership {
  private readonly ignored: RegExp[]

  constructor(
    private readonly project: Project,
    private readonly live: Schema,
    private readonly ledger: Ledger,
  ) {
    this.ignored = (project.options.ignore ?? []).map((pattern) => {
      const parts = pattern
        .trim()
        .split('*')
        .map((part) => part.replace(/\W/g, '\\$&'))
      return new RegExp(`^${parts.join('.*')}$`, 'i')
    })
  }

  /** A record outlives a drop by hand, so it counts only while its object is live. */
  private ownerOf(object: SchemaObject): string | undefined {
    return this.live.has(keyOf(object)) ? this.ledger.object(object).owner : undefined
  }

  private tableOf(object: SchemaObject): SchemaObject | undefined {
    const key = tableKeyOf(object)
    return key && this.live.get(key)
  }

  private isTakenOver(object: SchemaObject): boolean {
    return this.project.options.takeOver?.some((name) => isNamed(object, name)) ?? false
  }

  unknownTakeOvers(): Diagnostic[] {
    const { options, desired } = this.project
    return (options.takeOver ?? [])
      .filter((name) => ![...desired.schema.values()].some((object) => isNamed(object, name)))
      .map((name) => ({
        code: 'invalid-argument',
        message: `--take-over names ${name}, which the schema does not declare.`,
      }))
  }

  isAnothers(key: ObjectKey): boolean {
    const object = this.live.get(key)
    return object !== undefined && this.otherOwnerOf(object) !== undefined
  }

  otherOwnerOf(object: SchemaObject): string | undefined {
    const owner = this.ownerOf(object)
    return owner === this.project.options.project || this.isTakenOver(object) ? undefined : owner
  }

  /** The tables of the runtime modules are everyone's. */
  ownerToRecord(declared: SchemaObject): string | undefined {
    return isInternal(declared) ? undefined : this.project.options.project
  }

  /** The declared, live objects whose recorded owner is to change. */
  claims(): SchemaObject[] {
    const { project, takeOver } = this.project.options
    if (project === undefined && !takeOver?.length) return []
    return [...this.project.desired.schema.values()].filter(
      (object) =>
        this.live.has(keyOf(object)) &&
        !this.otherOwnerOf(object) &&
        this.ownerOf(object) !== this.ownerToRecord(object),
    )
  }

  /** Known to be another project's, or another tool's. */
  isSomeoneElses(object: SchemaObject): boolean {
    const isIgnored = this.ignored.some((pattern) => pattern.test(object.name) || pattern.test(labelOf(object)))
    return isIgnored || this.otherOwnerOf(object) !== undefined
  }

  /** For an undeclared object. One that has no owner goes with its table, or else with the unnamed project. */
  readonly isForeign = (object: SchemaObject): boolean => {
    if (this.isSomeoneElses(object)) return true
    if (this.ownerOf(object) !== undefined) return false
    const table = this.tableOf(object)
    if (!table) return this.project.options.project !== undefined
    return this.project.desired.schema.has(keyOf(table))
      ? this.otherOwnerOf(table) !== undefined
      : this.isForeign(table)
  }

  /** Against any change to the live object. */
  objections(object: SchemaObject): Diagnostic[] {
    const owner = this.otherOwnerOf(object)
    if (owner === undefined) return []
    const label = labelOf(object)
    return [
      {
        code: 'owned-elsewhere',
        object: label,
        at: this.project.desired.sources.get(keyOf(object))?.at,
        message: `The ${object.kind} ${label} belongs to the project ${owner}, and this plan would change it.`,
        fix: `Make the change in ${owner}, or move it to this project: --take-over ${label}.`,
      },
    ]
  }
}
