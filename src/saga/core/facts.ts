import * as t from 'io-ts'

export const Outcome = t.keyof({ completed: null, compensated: null })
export type Outcome = t.TypeOf<typeof Outcome>

const call = { at: t.number, step: t.string, attempt: t.number }

/** How one call of a handler ended. Whoever made or timed the call may record it. */
const Report = t.union([
  t.intersection([t.type({ kind: t.literal('done'), ...call }), t.partial({ result: t.string })]),
  t.type({ kind: t.keyof({ failed: null, 'timed-out': null, refused: null }), ...call, error: t.string }),
  t.type({ kind: t.literal('compensated'), ...call }),
  t.type({ kind: t.literal('compensation-failed'), ...call, error: t.string }),
])
export type Report = t.TypeOf<typeof Report>

/** What all processes must agree on. Only a conditional write records it. */
const Decision = t.union([
  t.intersection([
    t.type({ kind: t.literal('decided'), at: t.number, outcome: Outcome }),
    t.partial({ cause: t.string, reason: t.string }),
  ]),
  t.type({ kind: t.literal('compensating'), at: t.number, steps: t.readonlyArray(t.string) }),
  t.type({ kind: t.literal('abandoned'), at: t.number, step: t.string }),
  t.type({ kind: t.literal('hurried'), ...call, by: t.string }),
  t.type({ kind: t.literal('adopted'), at: t.number, worker: t.string }),
  t.type({ kind: t.literal('ended'), at: t.number }),
])
export type Decision = t.TypeOf<typeof Decision>

/** One line of a saga's history. `at` is in milliseconds since the epoch. */
export const Fact = t.union([Report, Decision])
export type Fact = t.TypeOf<typeof Fact>

export type FactOf<Kind extends Fact['kind']> = Extract<Fact, { kind: Kind }>

export function findFact<Kind extends Fact['kind']>(facts: readonly Fact[], kind: Kind): FactOf<Kind> | undefined {
  return facts.findLast((fact): fact is FactOf<Kind> => fact.kind === kind)
}

/** The same for a fact that was written twice. */
export function identityOf(fact: Fact): string {
  const attempt = 'attempt' in fact ? fact.attempt : ''
  return `${fact.at}:${fact.kind}:${attempt}:${'step' in fact ? fact.step : 'worker' in fact ? fact.worker : ''}`
}

export function withoutRepeats(facts: readonly Fact[]): Fact[] {
  return [...new Map(facts.map((fact) => [identityOf(fact), fact])).values()]
}
