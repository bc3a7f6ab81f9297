import { createHash } from 'node:crypto'
import * as t from 'io-ts'
import { compareText } from '../../base/collections.js'

const Texts = t.readonlyArray(t.string)

export const SavedPlan = t.type({
  cqlformPlan: t.literal(1),
  createdAt: t.string,
  /** Many clusters have the default name, so the nodes count too. */
  cluster: t.type({ name: t.string, hostIds: Texts }),
  /** `touches` names the facts that the step changes, or is `*`. */
  steps: t.readonlyArray(t.type({ key: t.string, cql: t.string, hazards: Texts, touches: Texts })),
  scripts: t.readonlyArray(t.type({ name: t.string, checksum: t.string, action: t.string })),
  options: t.exact(
    t.partial({
      keyspace: t.string,
      project: t.string,
      ignore: Texts,
      scripts: t.string,
      prune: t.boolean,
      targets: Texts,
      takeOver: Texts,
      deferBackfills: t.boolean,
    }),
  ),
  /** The facts of each object that a step touches. One that did not exist has none. */
  before: t.record(t.string, t.record(t.string, t.string)),
  /** The declared schema. It is CQL, which every later release reads. */
  schema: t.readonlyArray(
    t.intersection([
      t.type({ key: t.string, cql: t.string }),
      t.partial({ unnamed: t.boolean, renamedFrom: t.record(t.string, Texts) }),
    ]),
  ),
})
export type SavedPlan = t.TypeOf<typeof SavedPlan>

/** Of the content, so that reformatting the file is no edit. */
export function checksumOf(content: object): string {
  const sorted = (_: string, value: unknown): unknown =>
    t.UnknownRecord.is(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => compareText(a, b))) : value
  return createHash('sha256').update(JSON.stringify(content, sorted)).digest('hex')
}
