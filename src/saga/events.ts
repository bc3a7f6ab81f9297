import type { Fact } from './core/facts.js'

export interface FactEvent {
  readonly saga: string
  readonly key: string
  readonly fact: Fact
}

export interface SagaEvents {
  /** This process stored a line of a saga's history. */
  readonly fact: FactEvent
  /** A compensation failed with no attempts left. It comes again with each later failure. */
  readonly stuck: { readonly saga: string; readonly key: string; readonly step: string; readonly error: string }
  /** Background work failed, and will be tried again. With no listener, it becomes a process warning. */
  readonly problem: { readonly saga: string; readonly error: unknown }
}
