import { byName, repeated } from '../../base/collections.js'
import { listed } from '../../base/text.js'
import type { ChangeOfKind } from '../change.js'
import { isNative, spellType } from '../data-type.js'
import { keyOf, labelOf } from '../identity.js'
import type { Column, PrimaryKey, Table, View } from '../schema.js'
import { asRemembered, canFollow } from './dropped-columns.js'
import type { Hearing, Ruling } from './hearing.js'
import { checkMask } from './masks.js'
import { checkColumn, checkColumnsTogether, isCounterTable, keyColumnsOf } from './tables.js'

export function addColumns(hearing: Hearing, table: Table, change: ChangeOfKind<'AddColumns'>): Ruling {
  hearing.needFeature('alterColumns')
  if (table.compact) {
    hearing.refuse('invalid-table', 'A table with COMPACT STORAGE cannot gain a column.', {
      member: change.columns[0]?.name,
      fix: 'Create a new table.',
    })
  }
  const columns = change.columns.map((column) => checkColumn(hearing, column))
  const altered = { ...table, columns: [...table.columns, ...columns] }
  const before = hearing.refusals.length
  checkColumnsTogether(hearing, altered)
  const counts = isCounterTable(table)
  const misfit = columns.find(({ type }) => isNative(type, 'counter') !== counts)
  if (misfit && hearing.refusals.length === before) {
    const message = `${misfit.name} cannot be added: the table was created ${counts ? 'for counters only' : 'without counters'}.`
    hearing.refuse('invalid-table', message, { member: misfit.name })
  }
  const dropped = byName(table.dropped ?? [])
  for (const column of columns) checkAgainstDropped(hearing, column, dropped.get(column.name))
  return { change: { ...change, columns }, put: [altered] }
}

function checkAgainstDropped(hearing: Hearing, column: Column, dropped: Column | undefined): void {
  if (!dropped) return
  const spell = (each: Column): string => `${spellType(each.type)}${each.static ? ' static' : ''}`
  const fits =
    !isNative(dropped.type, 'counter') &&
    !column.static === !dropped.static &&
    canFollow(column.type, dropped.type, hearing.capabilities)
  if (fits) return
  const message = `${column.name} was dropped as ${spell(dropped)}, and cannot come back as ${spell(column)}.`
  hearing.refuse('column-was-dropped', message, { member: column.name, fix: 'Give the new column another name.' })
}

function refuseIfIndexed(hearing: Hearing, table: Table, member: string, verb: string): void {
  const indexes = hearing.draft
    .dependants(keyOf(table), 'index')
    .filter(({ targets }) => targets.length === 0 || targets.some(({ column }) => column === member))
  if (indexes.length === 0) return
  const message = `${member} cannot be ${verb} while it is indexed by ${listed(indexes.map(labelOf))}.`
  hearing.refuse('still-in-use', message, { member, obstacles: indexes.map(keyOf) })
}

export function dropColumns(hearing: Hearing, table: Table, { names }: ChangeOfKind<'DropColumns'>): Ruling {
  hearing.needFeature('alterColumns')
  const existing = byName(table.columns)
  const key = new Set(keyColumnsOf(table))
  const going = [...new Set(names)].flatMap((name) => hearing.needMember(table, existing, name) ?? [])
  for (const column of going) {
    const obstacle = key.has(column.name) ? 'it is part of the primary key' : whyNotDroppable(column)
    if (obstacle)
      hearing.refuse('cannot-drop', `${column.name} cannot be dropped: ${obstacle}.`, { member: column.name })
    refuseIfIndexed(hearing, table, column.name, 'dropped')
  }
  const views = hearing.draft.dependants(keyOf(table), 'view')
  if (views.length > 0 && going.length > 0) {
    const message = `No column can be dropped while the table has views: ${listed(views.map(labelOf))}.`
    hearing.refuse('still-in-use', message, { obstacles: views.map(keyOf) })
  }
  if (table.compact && going.length > 0 && key.size + going.length === existing.size) {
    hearing.refuse('cannot-drop', 'A table with COMPACT STORAGE must keep a column besides its key.')
  }
  const gone = byName(going)
  const dropped = [
    ...(table.dropped ?? []).filter(({ name }) => !gone.has(name)),
    ...going.map(({ mask: _, ...column }) => ({ ...column, type: asRemembered(hearing, column.type) })),
  ]
  return { put: [{ ...table, columns: table.columns.filter(({ name }) => !gone.has(name)), dropped }] }
}

export function whyNotDroppable({ type }: Column): string | undefined {
  return type.kind === 'udt' && !type.frozen ? 'Cassandra cannot drop an unfrozen user type' : undefined
}

export function renameColumns(hearing: Hearing, table: Table, { renames }: ChangeOfKind<'RenameColumns'>): Ruling {
  hearing.needFeature('alterColumns')
  const existing = byName(table.columns)
  const key = new Set(keyColumnsOf(table))
  const twice = new Set(repeated(renames.map(({ to }) => to)))
  for (const { from, to: member } of renames) {
    if (hearing.needMember(table, existing, from) && !key.has(from)) {
      const fix = `Add ${member} as a new column, copy the values with a backfill, then drop ${from}.`
      hearing.refuse('invalid-rename', `${from} cannot become ${member}: Cassandra renames only key columns.`, {
        member,
        fix,
      })
    }
    if (existing.has(member) || twice.has(member)) {
      hearing.refuse('duplicate-member', `${from} cannot become ${member}: the table has that column already.`, {
        member,
      })
    }
    refuseIfIndexed(hearing, table, from, 'renamed')
  }
  const newNames = new Map(renames.map(({ from, to }) => [from, to]))
  const rename = (name: string): string => newNames.get(name) ?? name
  const renameKey = ({ partitionKey, clustering }: PrimaryKey): PrimaryKey => ({
    partitionKey: partitionKey.map(rename),
    clustering: clustering.map((column) => ({ ...column, name: rename(column.name) })),
  })
  const views = hearing.draft.dependants(keyOf(table), 'view').map(
    (view): View => ({
      ...view,
      ...renameKey(view),
      columns: view.columns === '*' ? '*' : view.columns.map(rename),
      where: view.where.map((restriction) => ({ ...restriction, columns: restriction.columns.map(rename) })),
    }),
  )
  const columns = table.columns.map((column) => ({ ...column, name: rename(column.name) }))
  return { put: [{ ...table, ...renameKey(table), columns }, ...views] }
}

export function setMask(hearing: Hearing, table: Table, change: ChangeOfKind<'SetMask'>): Ruling {
  const column = hearing.needMember(table, byName(table.columns), change.column)
  if (!column) return {}
  const { mask: _, ...bare } = column
  const masked = change.mask ? checkMask(hearing, { ...bare, mask: change.mask }) : bare
  return { put: [{ ...table, columns: table.columns.map((each) => (each === column ? masked : each)) }] }
}

export function dropCompactStorage(hearing: Hearing, { compact, ...table }: Table): Ruling {
  hearing.needFeature('dropCompactStorage')
  if (!compact) hearing.refuse('invalid-table', 'The table has no COMPACT STORAGE to drop.')
  else if (!convertsInPlace(table)) {
    const message = 'Without COMPACT STORAGE this table would show columns that are hidden now, and may change its key.'
    hearing.refuse('unsupported-statement', message, {
      fix: 'Run this statement by hand, then declare the table as cqlform pull shows it.',
    })
  }
  return { put: [table] }
}

/** Only a compact table with clustering columns and a value column has no hidden columns. */
export function convertsInPlace(table: Table): boolean {
  return table.clustering.length > 0 && table.columns.length > keyColumnsOf(table).length
}
