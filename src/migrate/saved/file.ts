import { mkdir, readFile, rm, writeFile } from 'node:fs/promises'
import { dirname, relative, resolve } from 'node:path'
import { isLeft } from 'fp-ts/lib/Either.js'
import { CqlformError, messageOf, throwIfAny } from '../../base/diagnostic.js'
import { listed } from '../../base/text.js'
import { parseCql } from '../../cql/parse.js'
import { printChange, printCreate } from '../../cql/print.js'
import { escapeVariables } from '../../cql/variables.js'
import { foldSources } from '../../model/fold.js'
import type { ObjectKey, SchemaObject } from '../../model/schema.js'
import type { DesiredSchema, ObjectSource } from '../../model/source.js'
import type { ApplyOptions } from '../options.js'
import type { Project } from '../project.js'
import { now } from '../records/actor.js'
import { parseObject } from '../records/formats.js'
import { loadScripts } from '../scripts/load.js'
import type { Survey } from '../survey.js'
import { factsOf, factsTouchedBy } from './facts.js'
import { checksumOf, SavedPlan } from './format.js'

/** A plan with errors is not saved, and takes an earlier plan of that name away, so that it cannot pass for this one. */
export async function savePlan(out: string, project: Project, survey: Survey): Promise<void> {
  const { cwd = '.', rerun, markRun } = project.options
  if (rerun?.length || markRun?.length) {
    const message = 'A saved plan cannot hold --rerun or --mark-run: retrying it would repeat them.'
    throw new CqlformError({ code: 'invalid-argument', message, fix: 'Settle the scripts with apply first.' })
  }
  const file = resolve(cwd, out)
  const existing = await readFile(file, 'utf8').catch(() => '')
  if (existing.trim() !== '' && !existing.includes('"cqlformPlan"')) {
    const message = `${out} exists and is not a saved plan, so it was left as it is.`
    throw new CqlformError({ code: 'plan-not-saved', message, fix: 'Give --out another name.' })
  }
  if (survey.plan.errors.length > 0) return existing ? rm(file) : undefined
  const content = contentOf(project, survey)
  try {
    await mkdir(dirname(file), { recursive: true })
    await writeFile(file, `${JSON.stringify({ ...content, checksum: checksumOf(content) }, null, 2)}\n`)
  } catch (error) {
    throw new CqlformError({ code: 'plan-not-saved', message: `Cannot write ${out}: ${messageOf(error)}.` })
  }
}

function contentOf({ options, desired }: Project, { plan, topology, live }: Survey): SavedPlan {
  const { keyspace, project, ignore, prune, targets, takeOver, deferBackfills, cwd = '.' } = options
  const scripts = options.scripts && (relative(cwd, resolve(cwd, options.scripts)) || '.')
  return {
    cqlformPlan: 1,
    createdAt: now(),
    cluster: { name: topology.name, hostIds: topology.nodes.map(({ hostId }) => hostId) },
    steps: plan.steps.map(({ key, cql, hazards, change }) => ({
      key,
      cql,
      hazards: hazards.map(({ name }) => name),
      touches: factsTouchedBy(change),
    })),
    scripts: plan.scripts.map(({ name, checksum, action }) => ({ name, checksum, action })),
    options: { keyspace, project, ignore, scripts, prune, targets, takeOver, deferBackfills },
    before: Object.fromEntries(plan.steps.map(({ key }) => [key, factsOf(live.get(key))])),
    schema: [...desired.schema].map(([key, object]) => {
      const { unnamed, members = [] } = desired.sources.get(key) ?? {}
      const renamed = [...members].flatMap(([name, { renamedFrom }]) =>
        renamedFrom?.length ? [[name, renamedFrom] as const] : [],
      )
      return {
        key,
        cql: declarationOf(object),
        unnamed,
        renamedFrom: renamed.length > 0 ? Object.fromEntries(renamed) : undefined,
      }
    }),
  }
}

function declarationOf(object: SchemaObject): string {
  const isOnlyAltered = object.kind === 'keyspace' && !object.options.replication
  return isOnlyAltered
    ? printChange({ kind: 'SetOptions', target: object, options: object.options })
    : printCreate(object)
}

export async function readSavedPlan(file: string, cwd = '.'): Promise<SavedPlan> {
  const unreadable = (why: string): CqlformError =>
    new CqlformError({
      code: 'plan-unreadable',
      message: `${file} ${why}.`,
      fix: 'Save a plan with cqlform plan --out.',
    })
  const bytes = await readFile(resolve(cwd, file)).catch((error: NodeJS.ErrnoException) => {
    throw unreadable(error.code === 'ENOENT' ? 'does not exist' : `cannot be read (${error.code})`)
  })
  const { checksum, ...content } = parseObject(new TextDecoder().decode(bytes))
  if (content.cqlformPlan === undefined) throw unreadable('is not a saved plan, or is cut short')
  if (content.cqlformPlan !== 1) throw unreadable('was saved by a later release of cqlform')
  const decoded = SavedPlan.decode(content)
  if (isLeft(decoded) || checksum !== checksumOf(content)) throw unreadable('was edited after it was saved')
  return decoded.right
}

/** The saved options replace the given ones. Variables are not saved: they may be secret. */
export async function loadSavedProject(file: string, given: ApplyOptions): Promise<Project> {
  const saved = await readSavedPlan(file, given.cwd)
  const { cwd, keyspace, variables, rerun, markRun } = given
  const desired = desiredOf(saved, file)
  // Environments may share a cluster, and differ only in their keyspace.
  if (keyspace !== undefined && keyspace !== saved.options.keyspace && !desired.keyspaces.includes(keyspace)) {
    const message = `The plan was made for ${listed(desired.keyspaces)}, not for the keyspace ${keyspace}.`
    throw new CqlformError({ code: 'invalid-argument', message, fix: 'Check --keyspace and --env.' })
  }
  const options = { ...saved.options, cwd, variables, rerun, markRun }
  const scripts = await loadScripts(options)
  throwIfAny(
    saved.scripts
      .filter(({ name }) => !scripts.some((script) => script.name === name))
      .map(({ name }) => ({ code: 'plan-stale', message: `The plan's script ${name} is not in ${options.scripts}.` })),
  )
  return { options, desired, scripts, saved }
}

function desiredOf({ schema }: SavedPlan, file: string): DesiredSchema {
  const folded = foldSources([parseCql(schema.map(({ cql }) => `${escapeVariables(cql)};\n`).join(''), { file })])
  throwIfAny(folded.errors.map(({ at: _, ...error }) => error))
  const sources = schema.map(({ key, unnamed, renamedFrom = {} }): [ObjectKey, ObjectSource] => {
    const members = new Map(Object.entries(renamedFrom).map(([name, earlier]) => [name, { renamedFrom: earlier }]))
    return [key as ObjectKey, { unnamed, members }]
  })
  return { ...folded, sources: new Map(sources) }
}
