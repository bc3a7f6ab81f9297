import assert from 'node:assert/strict'
import { measure } from './measure.js'
import { formatTime, verdict } from './report.js'

const MOST_MEGABYTES = 500

/** Times each job on a small input and on a large one. A job gives whether its answer was right. */
export async function compareGrowth(title, jobs, [few, many], { mostGrowth = 12, rounds = 5 } = {}) {
  console.log(`\n${title}`)
  let growth = 0
  for (const [name, job] of Object.entries(jobs)) {
    const check = (isRight) => assert(isRight, `${name} gave a wrong answer`)
    const times = await measure({ few: () => job(few), many: () => job(many) }, { check, count: 1, rounds, warmUps: 1 })
    const ratio = times.many / times.few
    growth = Math.max(growth, ratio)
    const figures = [formatTime(times.few), formatTime(times.many), `${ratio.toFixed(1)}x`]
    console.log(`  ${name.padEnd(26)}${figures.map((figure) => figure.padStart(10)).join('')}`)
  }
  verdict(`at most ${growth.toFixed(1)} times as long, for a target of ${mostGrowth}`, growth <= mostGrowth)
}

export function judgeMemory({ megabytes }) {
  const finding = `a command takes at most ${Math.round(megabytes)} MB, for a target of ${MOST_MEGABYTES}`
  verdict(finding, megabytes < MOST_MEGABYTES)
}
