import { repeated } from '../../base/collections.js'
import { isAtLeast } from '../capabilities.js'
import { type DataType, freeze, sameType, spellType } from '../data-type.js'
import { functionsOf } from '../dependencies.js'
import { keyOf, labelOf } from '../identity.js'
import type { Aggregate, Trigger, UserFunction } from '../schema.js'
import { typesReachedBy } from '../type-uses.js'
import { isNull, meaningOf, termsWithin } from '../values.js'
import { checkDataType } from './data-types.js'
import type { Hearing } from './hearing.js'

function checkSignature(hearing: Hearing, { name }: UserFunction | Aggregate, types: readonly DataType[]): void {
  if (/[/[\]]/.test(name)) hearing.refuse('invalid-name', 'The name of a function or aggregate cannot hold /, [ or ].')
  for (const type of types) {
    checkDataType(hearing, type)
    if ('frozen' in type && type.frozen) {
      hearing.refuse('invalid-function', `A signature cannot hold ${spellType(type)}.`, {
        fix: 'Remove the outer frozen<>.',
      })
    }
  }
}

export function createFunction(hearing: Hearing, routine: UserFunction, existing?: UserFunction): UserFunction {
  hearing.needFeature('functions')
  checkSignature(hearing, routine, [...routine.parameters.map(({ type }) => type), routine.returns])
  for (const member of repeated(routine.parameters.map(({ name }) => name))) {
    hearing.refuse('duplicate-member', `The function has two parameters named ${member}.`, { member })
  }
  const mayBeScripted = hearing.isImagined || !isAtLeast(hearing.capabilities, 5, 0)
  if (routine.language === 'javascript' && mayBeScripted) hearing.needFeature('scriptedFunctions')
  else if (routine.language !== 'java') {
    hearing.refuse('invalid-function', `This server has no function language ${routine.language}.`, {
      fix: 'Write it in Java.',
    })
  }
  if (
    existing &&
    (existing.calledOnNull !== routine.calledOnNull || !sameType(freeze(existing.returns), freeze(routine.returns)))
  ) {
    refuseReplacing(hearing, existing, 'its return type or its handling of null')
  }
  return routine
}

function refuseReplacing(hearing: Hearing, existing: UserFunction | Aggregate, what: string): void {
  hearing.refuse('invalid-function', `OR REPLACE cannot change ${what}.`, {
    fix: 'Drop it first.',
    obstacles: [keyOf(existing)],
  })
}

export function createAggregate(hearing: Hearing, written: Aggregate, existing?: Aggregate): Aggregate {
  const { initialState, ...rest } = written
  const aggregate = initialState && !isNull(initialState) ? written : rest
  checkSignature(hearing, aggregate, [...aggregate.argumentTypes, aggregate.stateType])
  const [state, final] = functionsOf(aggregate).map((reference) => hearing.need(reference))
  if (state && !sameType(freeze(state.returns), freeze(aggregate.stateType))) {
    hearing.refuse('invalid-function', `${labelOf(state)} must return the STYPE, ${spellType(aggregate.stateType)}.`)
  }
  if (state && !state.calledOnNull && aggregate === rest) {
    hearing.refuse(
      'invalid-function',
      `The aggregate needs an INITCOND, because ${labelOf(state)} is not called on null.`,
    )
  }
  if (state) checkInitialState(hearing, aggregate)
  const returnedBefore =
    existing &&
    functionsOf(existing)
      .map((reference) => hearing.draft.find(reference))
      .at(-1)?.returns
  const returned = (final ?? state)?.returns
  if (existing && returned && returnedBefore && !sameType(freeze(returned), freeze(returnedBefore))) {
    refuseReplacing(hearing, existing, 'its return type')
  }
  return aggregate
}

function checkInitialState(hearing: Hearing, { initialState, stateType }: Aggregate): void {
  if (!initialState) return
  const terms = termsWithin(initialState)
  if (meaningOf(initialState, stateType, hearing) === undefined) {
    hearing.refuse('invalid-value', `The INITCOND does not fit the STYPE, ${spellType(stateType)}.`)
  } else if (terms.some(({ kind }) => kind === 'call')) {
    hearing.refuse('invalid-value', 'The INITCOND calls a function, and the server would keep only its result.', {
      fix: 'Write the value.',
    })
  }
  const isQuotedBadly = (type: DataType): boolean =>
    type.kind === 'native' && ['timestamp', 'date', 'time', 'inet'].includes(type.name)
  if (
    !isAtLeast(hearing.capabilities, 5, 0) &&
    typesReachedBy(hearing.draft, hearing.keyspace, stateType).some(isQuotedBadly)
  ) {
    if (terms.some(({ kind }) => kind === 'string' || kind === 'constant')) {
      const message =
        'Cassandra 4.1 stores the dates, times and addresses of an INITCOND without quotes, and cannot read them back.'
      hearing.refuse('breaks-server', message, { fix: 'Keep the state as numbers or text, or start it as null.' })
    }
  }
}

export function createTrigger(hearing: Hearing, trigger: Trigger): Trigger {
  hearing.need({ kind: 'table', keyspace: trigger.keyspace, name: trigger.table })
  return trigger
}
