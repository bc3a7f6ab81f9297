import type { Step } from '../planner/plan.js'
import type { AppliedScript, AppliedStep, Build, Holder, PlannedScript, PlanResult } from './results.js'

export type ProgressEvent =
  /** A stretch of work begins, and lasts until the next event. */
  | { readonly kind: 'phase'; readonly phase: 'planning' | 'checking-nodes' | 'taking-lease' | 'verifying' }
  /** The plan before anything is written. */
  | { readonly kind: 'planned'; readonly plan: PlanResult }
  /** Once for each holder. */
  | { readonly kind: 'waiting-for-lease'; readonly holder: Holder }
  /** Only when it takes noticeably long. */
  | { readonly kind: 'waiting-for-agreement'; readonly nodes: readonly string[] }
  /** `index` counts from 0. */
  | { readonly kind: 'step-started'; readonly step: Step; readonly index: number; readonly total: number }
  | { readonly kind: 'step-finished'; readonly step: AppliedStep; readonly index: number; readonly total: number }
  | { readonly kind: 'script-started'; readonly script: PlannedScript }
  | { readonly kind: 'script-log'; readonly script: PlannedScript; readonly message: string }
  | { readonly kind: 'script-finished'; readonly script: AppliedScript }
  /** Whenever the counts change. */
  | { readonly kind: 'building'; readonly builds: readonly Build[] }
  /** From `status` with `wait`, whenever the reason changes. */
  | { readonly kind: 'not-ready'; readonly reason: string }
