import { isLeft } from 'fp-ts/lib/Either.js'
import * as t from 'io-ts'
import { CqlformError } from '../../base/diagnostic.js'

// Every value in cqlform's table is JSON with a version, `v`. A later release may add fields without raising it.

const VERSION = 1

const oneOf = <Word extends string>(...words: Word[]): t.Type<Word> =>
  t.keyof(Object.fromEntries(words.map((word) => [word, null]))) as t.Mixed

const Actor = t.intersection([
  t.type({ user: t.string, host: t.string, pid: t.number }),
  t.partial({ commit: t.string, project: t.string }),
])

export const HolderRecord = t.intersection([
  Actor,
  t.type({ id: t.string, since: t.string }),
  t.partial({ script: t.string }),
])

export const HoldRecord = t.intersection([Actor, t.type({ reason: t.string, since: t.string })])

const OptionValues = t.record(t.string, t.union([t.string, t.record(t.string, t.string)]))

export const ObjectRecord = t.partial({
  owner: t.string,
  renames: t.readonlyArray(t.type({ from: t.string, to: t.string })),
  /** As cqlform last left them. One that is absent had its default. */
  options: OptionValues,
  /** What a run was about to set when it stopped. */
  setting: OptionValues,
})
export type ObjectRecord = t.TypeOf<typeof ObjectRecord>

export const ScriptRecord = t.type({
  state: oneOf('started', 'failed', 'done'),
  /** Every text that ran or was accepted, so that an earlier release still plans clean. */
  checksums: t.readonlyArray(t.string),
  user: t.string,
  at: t.string,
})
export type ScriptRecord = t.TypeOf<typeof ScriptRecord>

export const ReplicationRecord = t.type({ replication: t.record(t.string, t.string) })

export const EntryRecord = t.intersection([
  Actor,
  t.type({
    id: t.string,
    action: oneOf('apply', 'script', 'mark', 'hold', 'lift', 'unlock'),
    outcome: oneOf('succeeded', 'failed', 'interrupted', 'running'),
    startedAt: t.string,
    allowed: t.readonlyArray(t.string),
    errors: t.readonlyArray(t.string),
  }),
  t.partial({ finishedAt: t.string, subject: t.string, passedHold: t.string }),
])
export type EntryRecord = t.TypeOf<typeof EntryRecord>

export const StatementsRecord = t.type({ statements: t.readonlyArray(t.type({ object: t.string, cql: t.string })) })

export const OutcomeRecord = t.intersection([
  t.type({ status: oneOf('applied', 'failed', 'skipped', 'unknown') }),
  t.partial({ reason: t.string, milliseconds: t.number, warnings: t.readonlyArray(t.string) }),
])

export function store<Value extends object>(codec: t.Type<Value, unknown>, value: NoInfer<Value>): string {
  return JSON.stringify({ v: VERSION, ...(codec.encode(value) as object) })
}

export function open<Value>(codec: t.Decoder<unknown, Value>, text: string): Value {
  const { v, ...fields } = parseObject(text)
  const decoded = codec.decode(fields)
  if (v === VERSION && !isLeft(decoded)) return decoded.right
  throw new CqlformError({
    code: 'records-unreadable',
    message: `A row of cqlform_state is not understood: ${text.slice(0, 120)}`,
    fix: 'If a later release of cqlform wrote it, use that release.',
  })
}

/** Whatever is not a JSON object is an empty one, which the decoder then refuses. */
export function parseObject(text: string): Record<string, unknown> {
  try {
    return { ...(JSON.parse(text) as object) }
  } catch {
    return {}
  }
}
