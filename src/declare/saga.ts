import type * as t from 'io-ts'
import { throwIfAny } from '../base/diagnostic.js'
import { type Duration, toMilliseconds } from '../base/duration.js'
import { type Declaration, declaration } from './declaration.js'
import {
  defineSteps,
  invalidSaga,
  orderSteps,
  type StepDefinition,
  type StepOptions,
  type StepPolicy,
  unknownOptions,
} from './saga-steps.js'
import { runsTable, sharedTables } from './saga-tables.js'

/** Cassandra refuses an expiry after January 2038. */
const LONGEST_RETENTION_MS = 1825 * 86_400_000

const shared = declaration(saga, (draft) => {
  for (const table of sharedTables) draft.create({ ...table, keyspace: draft.keyspace })
})

export type Steps = Readonly<Record<string, StepOptions>>

/** Each step may come after any other, or after one of `Earlier`. */
type Linked<Own, Earlier = never> = {
  readonly [Name in keyof Own]: StepOptions<Extract<Exclude<keyof Own | Earlier, Name>, string>> & {
    readonly [Option in Exclude<keyof Own[Name], keyof StepOptions>]: 'A step has no such option.'
  }
}

export interface SagaOptions<Input extends t.Mixed, Own> {
  readonly input: Input
  readonly steps: Own
  /** For every step that does not say otherwise. */
  readonly defaults?: StepPolicy
  /** How long a saga and its key are kept after it ends. Default: 30d. */
  readonly retention?: Duration
}

export interface Saga<Input = unknown, All = unknown> extends Declaration {
  readonly name: string
  readonly input: t.Mixed & { readonly _A: Input }
  /** The steps as they were written. */
  readonly steps: All
  readonly defaults: StepPolicy
  readonly retentionMs: number
  /** The steps that every new run has, each after those that it needs. */
  readonly declared: readonly StepDefinition[]
  /** The steps from `extendSaga`. A new run has those that have joined. */
  readonly added: readonly StepDefinition[]
}

/** A business process as a graph of steps. Export it from the schema module, so that `apply` creates its tables. */
export function saga<Input extends t.Mixed, const Own extends Linked<Own>>(
  name: string,
  options: SagaOptions<Input, Own>,
): Saga<t.TypeOf<Input>, Own> {
  const { input, steps, defaults = {}, retention = '30d' } = options
  const retentionMs = toMilliseconds(retention, `${name}.retention`)
  const errors = unknownOptions(name, 'it', options, ['input', 'steps', 'defaults', 'retention'])
  if (!/^\w{1,35}$/.test(name))
    errors.push(invalidSaga(name, 'its name must be 1 to 35 letters, digits or underscores.'))
  if (typeof input?.is !== 'function') errors.push(invalidSaga(name, 'its input must be an io-ts codec.'))
  if (retentionMs < 1000 || retentionMs > LONGEST_RETENTION_MS) {
    errors.push(invalidSaga(name, 'its retention must be between 1s and 1825d.'))
  }
  throwIfAny(errors)
  const declared = orderSteps(name, defineSteps(name, steps ?? {}, defaults))

  const tables = declaration(saga, (draft) => {
    const noteWhenRequired = `Runs of the saga ${name} that are live now lack this field, and will fail. Make it optional.`
    const stored = draft.store(input, `${name}.input`, { noteWhenRequired })
    draft.create({ ...runsTable(name, stored), keyspace: draft.keyspace })
    draft.include(shared)
  })
  return { ...tables, name, input, steps, defaults, retentionMs, declared, added: [] }
}

/** The same saga with steps that its owner does not declare: ones that join it, or that only older runs still have. */
export function extendSaga<Input, Earlier, const Own extends Linked<Own, keyof Earlier>>(
  base: Saga<Input, Earlier>,
  steps: Own,
): Saga<Input, Earlier & Own> {
  const added = defineSteps(base.name, steps, base.defaults)
  throwIfAny(
    added
      .filter(({ name }) => Object.hasOwn(base.steps as Steps, name))
      .map(({ name }) => invalidSaga(base.name, `it already has a step "${name}".`)),
  )
  orderSteps(base.name, [...base.declared, ...base.added, ...added])
  return { ...base, steps: { ...base.steps, ...steps }, added: [...base.added, ...added] }
}
