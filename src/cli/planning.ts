import type { Interfaces } from '@oclif/core'
import type { PlanOptions } from '../migrate/options.js'
import type { Settings } from '../project/config-layers.js'
import type { planningFlags } from './flags.js'
import { loadSettings, type SettingFlags } from './settings.js'

type PlanningFlags = SettingFlags & Partial<Interfaces.InferredFlags<typeof planningFlags>>

/** The options of `plan`, from the arguments over the config. */
export async function planOptions(
  paths: readonly string[] | undefined,
  flags: PlanningFlags,
  more: Parameters<typeof loadSettings>[1] = {},
): Promise<Settings & PlanOptions> {
  const settings = await loadSettings(flags, { paths, project: flags.project, scripts: flags.scripts, ...more })
  return {
    ...settings,
    // A flag adds to the config's patterns: replacing them would let --prune drop what they protect.
    ignore: [...(settings.ignore ?? []), ...(flags.ignore ?? [])],
    prune: flags.prune,
    targets: flags.target,
    takeOver: flags['take-over'],
    deferBackfills: flags['defer-backfills'],
    rerun: flags.rerun,
    markRun: flags['mark-run'],
  }
}

export function exitWithTwoIfPending(asked: boolean, pending: boolean): void {
  if (asked && pending) process.exitCode ??= 2
}
