import type { Diagnostic } from '../base/diagnostic.js'
import { reachable } from '../base/graph.js'
import { printOptionValue } from '../cql/print.js'
import { quoteName } from '../cql/quote.js'
import type { Change } from '../model/change.js'
import { keyOf, labelOf } from '../model/identity.js'
import { effectiveOption, sameOption } from '../model/options/options.js'
import type { SchemaObject } from '../model/schema.js'
import type { DesiredSchema } from '../model/source.js'
import type { Hazard } from '../planner/plan.js'
import type { ObjectRecord } from './records/formats.js'

// The rules that need to know what earlier runs did.

function membersOf(object: SchemaObject | undefined): Set<string> {
  const members = object?.kind === 'type' ? object.fields : object?.kind === 'table' ? object.columns : []
  return new Set(members.map(({ name }) => name))
}

/** Declared names that are missing only because a run renamed them, as after a rollback. */
export function findRenamedSince(
  desired: DesiredSchema,
  live: SchemaObject,
  { renames = [] }: ObjectRecord,
): Diagnostic[] {
  if (renames.length === 0) return []
  const [declared, present] = [membersOf(desired.schema.get(keyOf(live))), membersOf(live)]
  const source = desired.sources.get(keyOf(live))
  const member = live.kind === 'type' ? 'field' : 'column'
  return [...declared].flatMap((name): Diagnostic[] => {
    const { at = source?.at, renamedFrom = [] } = source?.members.get(name) ?? {}
    if (present.has(name) || renamedFrom.some((old) => present.has(old))) return []
    const later = reachable([name], (each) => renames.filter(({ from }) => from === each).map(({ to }) => to))
    const now = [...later].find((each) => present.has(each) && !declared.has(each))
    if (now === undefined) return []
    return [
      {
        code: 'renamed-since',
        object: labelOf(live),
        at,
        message: `The ${member} ${name} of ${labelOf(live)} was renamed to ${now} by an earlier run, and its data is there.`,
        live: now,
        wanted: name,
        fix: `To rename it back, declare that it was renamed from ${now} (in CQL, "-- @renamed from=${quoteName(now)}" on its line) and apply with --allow breaks-clients.`,
      },
    ]
  })
}

export function findManualChanges(
  change: Change,
  live: SchemaObject,
  { options, setting = {} }: ObjectRecord,
): Hazard[] {
  if (change.kind !== 'SetOptions' || !('options' in live) || !options) return []
  return Object.keys(change.options).flatMap((name): Hazard[] => {
    const [left, found] = [effectiveOption(options, name), effectiveOption(live.options, name)]
    if (left === undefined || found === undefined || sameOption(name, left, found)) return []
    if ([change.options, setting].some((meant) => name in meant && sameOption(name, meant[name], found))) return []
    const message = `Someone changed ${name} from ${printOptionValue(name, left)} to ${printOptionValue(name, found)} by hand, and this overwrites it.`
    return [{ name: 'reverts-manual-change', object: labelOf(live), message }]
  })
}
