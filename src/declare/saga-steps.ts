import type * as t from 'io-ts'
import { type Diagnostic, throwIfAny } from '../base/diagnostic.js'
import { type Duration, toMilliseconds } from '../base/duration.js'
import { sortGraph } from '../base/graph.js'
import { listed } from '../base/text.js'

export const MOST_STEPS = 200
const LONGEST_NAME = 64
/** Well inside what a timer can count. */
const LONGEST_WAIT_MS = 20 * 86_400_000

export interface StepPolicy {
  /** How long one call may take. Default: 30s. */
  readonly timeout?: Duration
  /** Calls before the step has failed, and before its compensation is stuck. Default: 5. */
  readonly attempts?: number
  /** The wait after the first failure. It doubles with each one. Default: 200ms. */
  readonly backoff?: Duration
  /** The longest wait between attempts. Default: 30s. */
  readonly maxBackoff?: Duration
}

export interface StepOptions<Other = string> extends StepPolicy {
  /** The steps that must come first. */
  readonly after?: readonly Other[]
  /** The saga completes without an optional step. */
  readonly optional?: boolean
  /** What the step returns, for the steps after it. */
  readonly result?: t.Mixed
}

/** A step with every default filled in. */
export interface StepDefinition {
  readonly name: string
  readonly after: readonly string[]
  readonly optional: boolean
  readonly timeoutMs: number
  readonly attempts: number
  readonly backoffMs: number
  readonly maxBackoffMs: number
}

const POLICY = ['timeout', 'attempts', 'backoff', 'maxBackoff']

export function invalidSaga(saga: string, message: string, fix?: string): Diagnostic {
  return { code: 'invalid-saga', object: saga, message: `The saga ${saga}: ${message}`, fix }
}

export function unknownOptions(saga: string, owner: string, options: object, known: readonly string[]): Diagnostic[] {
  return Object.keys(options)
    .filter((option) => !known.includes(option))
    .map((option) => invalidSaga(saga, `${owner} has no option "${option}".`, `Its options are ${listed(known)}.`))
}

export function defineSteps(
  saga: string,
  steps: Readonly<Record<string, StepOptions>>,
  defaults: StepPolicy,
): StepDefinition[] {
  throwIfAny(
    Object.keys(steps)
      .filter((name) => typeof steps[name] !== 'object' || steps[name] === null)
      .map((name) => invalidSaga(saga, `the step "${name}" needs an object of options, which may be empty.`)),
  )
  const errors = unknownOptions(saga, 'defaults', defaults, POLICY)
  const defined = Object.entries(steps).map(([name, options]): StepDefinition => {
    const fail = (message: string): void => void errors.push(invalidSaga(saga, `the step "${name}" ${message}`))
    const wait = (setting: 'timeout' | 'backoff' | 'maxBackoff', otherwise: Duration): number => {
      const value = toMilliseconds(options[setting] ?? defaults[setting] ?? otherwise, `${saga}.${name}.${setting}`)
      if (value < 1 || value > LONGEST_WAIT_MS) fail(`needs a ${setting} between 1ms and 20d.`)
      return value
    }
    const { after = [], optional = false, attempts = defaults.attempts ?? 5 } = options
    errors.push(...unknownOptions(saga, `the step "${name}"`, options, ['after', 'optional', 'result', ...POLICY]))
    if (name === '' || name.length > LONGEST_NAME) fail(`needs a name of 1 to ${LONGEST_NAME} characters.`)
    if (!Number.isInteger(attempts) || attempts < 1 || attempts > 1000) fail('needs 1 to 1,000 attempts.')
    if (typeof optional !== 'boolean') fail('needs true or false for "optional".')
    if (!Array.isArray(after)) fail('needs a list of names for "after".')
    if (options.result && typeof options.result.is !== 'function') fail('needs an io-ts codec for "result".')
    const backoffMs = wait('backoff', '200ms')
    return {
      name,
      after: Array.isArray(after) ? [...new Set<string>(after)] : [],
      optional,
      timeoutMs: wait('timeout', '30s'),
      attempts,
      backoffMs,
      maxBackoffMs: wait('maxBackoff', Math.max(30_000, backoffMs)),
    }
  })
  throwIfAny(errors)
  return defined
}

/** Each step after all that it needs. Refuses a cycle and an unknown predecessor. */
export function orderSteps<Step extends StepDefinition>(saga: string, steps: readonly Step[]): Step[] {
  const graph = new Map(steps.map(({ name, after }) => [name, after]))
  const { order, cycles } = sortGraph(graph)
  const known = `Its steps are ${listed([...graph.keys()])}.`
  const isSized = steps.length > 0 && steps.length <= MOST_STEPS
  throwIfAny([
    ...(isSized ? [] : [invalidSaga(saga, `it has ${steps.length} steps, and needs 1 to ${MOST_STEPS}.`)]),
    ...steps.flatMap(({ name, after }) =>
      after
        .filter((other) => !graph.has(other))
        .map((other) => invalidSaga(saga, `"${name}" comes after "${other}", which is not a step.`, known)),
    ),
    ...cycles.map((cycle) =>
      invalidSaga(saga, `its steps wait for each other: ${[...cycle, cycle[0]].join(' after ')}.`),
    ),
  ])
  return steps.toSorted((a, b) => order.indexOf(a.name) - order.indexOf(b.name))
}
