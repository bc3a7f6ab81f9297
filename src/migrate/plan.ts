import type { PlanOptions } from './options.js'
import { loadProject, withProject } from './project.js'
import type { PlanResult } from './results.js'
import { savePlan } from './saved/file.js'
import { surveySteadily } from './survey.js'

/** What `apply` would do. It writes nothing to the cluster. Mistakes in the schema are in the result's `errors`. */
export function plan(options: PlanOptions): Promise<PlanResult> {
  options.onProgress?.({ kind: 'phase', phase: 'planning' })
  return withProject(
    options,
    () => loadProject(options),
    async (session, project) => {
      const survey = await surveySteadily(session, project)
      if (options.out !== undefined) await savePlan(options.out, project, survey)
      return survey.plan
    },
  )
}
