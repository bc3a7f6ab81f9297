import type * as t from 'io-ts'
import { isCqlformError, messageOf } from '../../base/diagnostic.js'
import { formatDuration } from '../../base/duration.js'
import type { Saga, Steps } from '../../declare/saga.js'
import type { Call } from '../core/decide.js'
import type { Report } from '../core/facts.js'
import { predecessorsOf } from '../core/graph.js'
import { progressOf } from '../core/progress.js'
import { readResult, writeResult } from '../core/results.js'
import type { StepCall } from '../handlers.js'
import { isRefusal } from '../refusal.js'
import type { RunRecord } from '../store/runs.js'
import type { Host } from './host.js'
import { LazySignal } from './lazy-signal.js'
import type { LocalStep } from './local-steps.js'

const LONGEST_ERROR = 500

export interface Invocation {
  /** Never rejects, and settles by the step's timeout whatever the handler does. */
  readonly report: Promise<Report>
  /** Asks the handler to stop. */
  abort(reason: string): void
  /** The same, and stops waiting for it. */
  drop(reason: string): void
}

function codecOf(saga: Saga, step: string): t.Mixed | undefined {
  return Object.hasOwn(saga.steps as Steps, step) ? (saga.steps as Steps)[step]?.result : undefined
}

/** The recorded results of those steps that `saga` has a codec for. */
export function resultsOf(saga: Saga, record: RunRecord, isWanted: (step: string) => boolean): Record<string, unknown> {
  if (!record.facts.some((fact) => 'result' in fact)) return {}
  const results: [string, unknown][] = []
  for (const [name, { done, abandoned }] of progressOf(record.graph, record.facts).steps) {
    const codec = isWanted(name) ? codecOf(saga, name) : undefined
    if (codec && done?.result !== undefined && !abandoned) results.push([name, readResult(codec, done.result, name)])
  }
  return Object.fromEntries(results)
}

export function failureReport(call: Call, kind: 'failed' | 'timed-out' | 'refused', error: string): Report {
  const where = { at: Date.now(), step: call.step.name, attempt: call.attempt }
  return { kind: call.action === 'run' ? kind : 'compensation-failed', ...where, error: error.slice(0, LONGEST_ERROR) }
}

/** Makes one call of a handler, and says how it ended. */
export function invoke(host: Host, local: LocalStep, record: RunRecord, call: Call, isReplay = false): Invocation {
  const { step, attempt, action } = call
  const { saga, handler } = local
  const resultCodec = codecOf(saga, step.name)
  const lazy = new LazySignal()
  const abort = (reason: string): void => lazy.abort(new Error(reason))

  const perform = async (): Promise<Report> => {
    if (action === 'compensate' && !handler.compensate) {
      // A run expects a compensation of a service that had not yet said that it has none. Else it is another release's.
      const hasNone = step.optional && (isReplay || host.registrations.uncompensated.includes(step.name))
      if (!hasNone) return failureReport(call, 'failed', 'The run needs a compensation that this release lacks.')
    }
    let before: Set<string> | undefined
    const context: StepCall = lazy.addTo({
      saga: saga.name,
      key: record.key,
      run: record.header.run,
      step: step.name,
      input: host.inputs.decode(record.input),
      results: resultsOf(saga, record, (name) => (before ??= predecessorsOf(record.graph, step)).has(name)),
      result: resultCodec && resultsOf(saga, record, (name) => name === step.name)[step.name],
      resultCodec,
      attempt,
      isReplay,
    })
    const value = await (action === 'run' ? handler.run(context) : handler.compensate?.(context))
    const where = { at: Date.now(), step: step.name, attempt }
    if (action === 'compensate') return { kind: 'compensated', ...where }
    if (!resultCodec) return { kind: 'done', ...where }
    try {
      return { kind: 'done', ...where, result: writeResult(resultCodec, value, step.name) }
    } catch (error) {
      return failureReport(call, 'refused', describe(error))
    }
  }

  let drop = abort
  const report = new Promise<Report>((resolve) => {
    drop = (reason) => {
      clearTimeout(timer)
      resolve(failureReport(call, 'timed-out', reason))
      abort(reason)
    }
    const timer = setTimeout(() => drop(`It took longer than ${formatDuration(step.timeoutMs)}.`), step.timeoutMs)
    void perform()
      .catch((error: unknown) => failureReport(call, isRefusal(error) ? 'refused' : 'failed', describe(error)))
      .then((ended) => {
        clearTimeout(timer)
        resolve(ended)
      })
  })
  return { report, abort, drop }
}

/** A handler may throw anything, even a value that cannot be made text. */
function describe(error: unknown): string {
  if (isCqlformError(error)) return error.diagnostics[0]?.message ?? error.message
  try {
    return String(messageOf(error) || error)
  } catch {
    return 'It threw something that is not an error.'
  }
}
