import type * as t from 'io-ts'

/** Names one step of one run. A service keeps its marker under these four. */
export interface StepId {
  readonly saga: string
  /** The idempotency key that the saga was started with. */
  readonly key: string
  /** Differs only when a key is used again after its first saga has expired. */
  readonly run: string
  readonly step: string
}

export interface StepCall<Input = unknown, Results = unknown, Result = unknown> extends StepId {
  readonly input: Input
  /** What the steps before this one returned, by step. */
  readonly results: Results
  /** What this step returned, if that was recorded. Compensations and replays can use it. */
  readonly result: Result | undefined
  readonly resultCodec: t.Mixed | undefined
  /** Counts from 1. */
  readonly attempt: number
  /** Whether this repeats a recorded call, for a service that lost data. */
  readonly isReplay: boolean
  /** Aborts when nobody waits for this call any more. Each call has its own. */
  readonly signal: AbortSignal
}

/** What a service remembers of a step. */
export type Marker = 'done' | 'compensated'

export interface OptionalHandler<Call, Result> {
  readonly run: (call: Call) => Result | Promise<Result>
  /** Also called for a step that failed or never ran, and possibly more than once. */
  readonly compensate?: (call: Call) => unknown
}

export interface RequiredHandler<Call, Result> extends OptionalHandler<Call, Result> {
  readonly compensate: (call: Call) => unknown
}

export type AnyHandler = OptionalHandler<StepCall, unknown>

type ResultOf<Step> = Step extends { readonly result: t.Mixed } ? t.TypeOf<Step['result']> : unknown

type DirectlyBefore<All, Name> = Name extends keyof All
  ? All[Name] extends { readonly after: readonly (infer Other)[] }
    ? Other
    : never
  : never

type Before<All, Names, Found = never> = [Exclude<DirectlyBefore<All, Names>, Found>] extends [never]
  ? Found
  : Before<All, Exclude<DirectlyBefore<All, Names>, Found>, Found | DirectlyBefore<All, Names>>

/** The results that `Names` declare. An optional step may have failed, and then has none. */
export type ResultsOf<All, Names = keyof All> = {
  readonly [Name in keyof All & Names as All[Name] extends { readonly result: t.Mixed } ? Name : never]:
    | ResultOf<All[Name]>
    | (All[Name] extends { readonly optional: true } ? undefined : never)
} & {}

type CallOf<Input, All, Name extends keyof All> = StepCall<
  Input,
  ResultsOf<All, Before<All, Name>>,
  ResultOf<All[Name]>
>

export type Handlers<Input, All> = {
  readonly [Name in keyof All]: All[Name] extends { readonly optional: true }
    ? OptionalHandler<CallOf<Input, All, Name>, ResultOf<All[Name]>>
    : RequiredHandler<CallOf<Input, All, Name>, ResultOf<All[Name]>>
}

export type SagaOutcome<Results = unknown> =
  | { readonly status: 'completed'; readonly key: string; readonly results: Results }
  | {
      readonly status: 'compensated'
      readonly key: string
      /** The step that failed. None, when an operator asked. */
      readonly cause: string | undefined
      readonly reason: string
    }

export interface StartOptions {
  /** Stops the waiting. The saga goes on. */
  readonly signal?: AbortSignal
}

/** Starts a saga, or joins the one that has this key, and waits for its outcome. */
export interface StartSaga<Input, Results> {
  (key: string, input: Input, options?: StartOptions): Promise<SagaOutcome<Results>>
  /** The same, but resolves as soon as the saga is stored. */
  start(key: string, input: Input): Promise<void>
}
