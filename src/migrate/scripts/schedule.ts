import type { Diagnostic } from '../../base/diagnostic.js'
import { didYouMean } from '../../base/suggest.js'
import type { Project } from '../project.js'
import { describeActor } from '../records/actor.js'
import type { ScriptRecord } from '../records/formats.js'
import type { Ledger } from '../records/ledger.js'
import type { PlannedScript } from '../results.js'
import { checkScript, kindOfScript, type Script } from './load.js'

export interface Schedule {
  readonly scripts: readonly PlannedScript[]
  readonly errors: readonly Diagnostic[]
  /** Backfills that are pending, and that this run will not finish. */
  readonly holdingDrops: readonly string[]
}

type Verdict = Pick<PlannedScript, 'action' | 'reason'> | Diagnostic | undefined

/** What to do about each script. `isNew` says that there is no table yet, and so nothing to backfill. */
export function scheduleScripts(whole: Project, ledger: Ledger, isNew: boolean): Schedule {
  const { scripts: files, options } = whole
  const { project, rerun = [], markRun = [], targets } = options
  const records = ledger.scripts(project)
  const running = new Map(
    ledger.leases.flatMap(({ holder }) => (holder.project === project ? [[holder.script, holder]] : [])),
  )
  const present = new Set(files.map(({ name }) => name))
  const absent = [...records].filter(([name]) => !present.has(name))
  // A file that was only renamed must not run again.
  const formerNames = new Map(absent.flatMap(([name, { checksums }]) => checksums.map((checksum) => [checksum, name])))
  // A project that has gained or lost its name must not run everything again.
  const aliases = [...ledger.projectsWithScripts]
    .filter((other) => (other === undefined) !== (project === undefined))
    .map((other) => ({ other, records: ledger.scripts(other) }))
  const isMarked = (name: string): boolean => markRun.includes(name) || markRun.includes('all')
  let deferral = options.deferBackfills ? 'Backfills are deferred.' : undefined

  const judge = (script: Script): Verdict => {
    const { name, kind, checksum } = script
    const recordedAs = records.has(name) ? name : (formerNames.get(checksum) ?? name)
    const record = records.get(recordedAs)
    const holder = running.get(name)
    const isDone = record?.state === 'done' && record.checksums.includes(checksum)
    if (holder && !isDone) {
      if (kind === 'backfill') deferral ??= `It comes after ${name}.`
      return { action: kind === 'seed' ? 'run' : 'defer', reason: `It is being run by ${describeActor(holder)}.` }
    }
    if (rerun.includes(name)) return { action: 'run', reason: 'It runs again, as asked.' }
    // Without a record under its new name, its next edit would pass for a new script.
    if (isDone) return recordedAs === name ? undefined : { action: 'mark', reason: `It ran as ${recordedAs}.` }
    if (isMarked(name)) return { action: 'mark', reason: 'It is recorded as run, as asked.' }
    if (record) return needsChoice(script, record)
    const alias = aliases.find((each) => each.records.get(name)?.checksums.includes(checksum))
    if (alias) return ranElsewhere(script, alias.other)
    if (kind === 'backfill' && isNew) return { action: 'mark', reason: 'A new keyspace has nothing to backfill.' }
    return kind === 'backfill' && deferral ? { action: 'defer', reason: deferral } : { action: 'run' }
  }

  const scripts: PlannedScript[] = []
  const errors: Diagnostic[] = []
  const holdingDrops: string[] = []
  for (const script of files) {
    const { name, kind, checksum } = script
    const verdict = judge(script)
    if (!verdict) continue
    if ('code' in verdict) errors.push(verdict)
    else scripts.push({ name, kind, checksum, ...verdict })
    if ('action' in verdict && verdict.action === 'run') errors.push(...checkScript(script, whole))
    const isLeft =
      'code' in verdict
        ? verdict.code !== 'script-edited'
        : verdict.action === 'defer' || (verdict.action === 'run' && targets?.length)
    if (kind === 'backfill' && isLeft) holdingDrops.push(name)
  }
  // Such as the backfill of a later release than this one.
  for (const [name, { state, checksums }] of absent) {
    if (state === 'done' || kindOfScript(name) === 'seed') continue
    if (!markRun.includes(name)) holdingDrops.push(name)
    else
      scripts.push({
        name,
        kind: 'backfill',
        checksum: checksums.at(-1) ?? '',
        action: 'mark',
        reason: 'Its file is gone.',
      })
  }
  const unknown = [...rerun, ...markRun.filter((name) => name !== 'all' && !records.has(name))].filter(
    (name) => !present.has(name),
  )
  for (const name of unknown)
    errors.push({ code: 'invalid-argument', message: `There is no script ${name}.`, fix: didYouMean(name, present) })
  return targets?.length ? { scripts: [], errors: [], holdingDrops } : { scripts, errors, holdingDrops }
}

export function needsChoice({ name, file }: Script, { state, user, at }: ScriptRecord): Diagnostic {
  if (state === 'done') {
    return {
      code: 'script-edited',
      object: name,
      message: `${file} has been edited since it ran (${user}, ${at}).`,
      fix: `Restore it, accept the edit with --mark-run ${name}, or run it again with --rerun ${name}.`,
    }
  }
  return {
    code: 'script-unfinished',
    object: name,
    message: `${file} ${state === 'failed' ? 'failed' : 'was interrupted'} (${user}, ${at}), and may have done part of its work.`,
    fix: `Run it again from the start with --rerun ${name}, or record it as done with --mark-run ${name}.`,
  }
}

function ranElsewhere({ name, file }: Script, project: string | undefined): Diagnostic {
  return {
    code: 'script-ran-elsewhere',
    object: name,
    message: `${file} has already run in this keyspace, ${project ? `for the project ${project}` : 'with no project name'}.`,
    fix: `If that was this project, check --project, or record it with --mark-run ${name}. If not, --rerun ${name}.`,
  }
}
