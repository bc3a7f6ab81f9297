import { formatDuration } from '../../../base/duration.js'
import { listed } from '../../../base/text.js'
import { columns, hanging, lines, paragraphs, type Style } from '../../../report/style.js'
import type { Fact } from '../../../saga/core/facts.js'
import type { SagaDetails, StepDetails } from '../../../saga/operate/show.js'
import { BaseCommand } from '../../base-command.js'
import { connectionFlags } from '../../flags.js'
import { when } from '../fallback/shared.js'
import { keyArg, oneLine, paintState, sagaArg, withOperator } from './shared.js'

export class SagaShow extends BaseCommand {
  static override summary = 'Show one saga as a graph of its steps and a timeline.'
  static override examples = ['cqlform saga show purchase order-17', 'cqlform saga show purchase order-17 --json']
  static override args = { saga: sagaArg, key: keyArg }
  static override flags = connectionFlags

  async run(): Promise<void> {
    const { args, flags } = await this.parse(SagaShow)
    const { drawTree } = await import('../../../report/graph.js')
    const details = await withOperator(flags, (operator) => operator.show(args.saga, args.key))
    this.show({ saga: details }, (shown, style) => {
      const { saga, key, state, mode, startedAt, input, steps, history } = shown.saga
      // Each step stands above those that follow it.
      const nodes = steps.map((step) => ({
        key: step.name,
        label: labelOf(step, style),
        needs: steps.filter(({ after }) => after.includes(step.name)).map(({ name }) => name),
      }))
      return paragraphs([
        lines([
          `${style.paint.bold(`${saga} ${oneLine(key)}`)} is ${paintState(state, style)}`,
          hanging(style, 'Started: ', `${when(startedAt)}, ${mode}`),
          hanging(style, 'Input:   ', input),
        ]),
        drawTree(nodes, style),
        history.length > 0 && timeline({ startedAt, history }, style),
      ])
    })
  }
}

function labelOf({ name, state, optional, joined, result }: StepDetails, style: Style): string {
  const notes = [optional && 'optional', joined && 'joined', result !== undefined && JSON.stringify(result)].filter(
    Boolean,
  )
  const note = notes.length > 0 ? style.paint.dim(` (${notes.join(', ')})`) : ''
  return `${style.paint.bold(oneLine(name))} ${paintState(state, style)}${note}`
}

function timeline({ startedAt, history }: Pick<SagaDetails, 'startedAt' | 'history'>, style: Style): string {
  const rows = history.map((fact) => [
    `+${formatDuration(Math.max(0, fact.at - Number(startedAt)))}`,
    'step' in fact ? oneLine(fact.step) : '',
    oneLine(describe(fact)),
  ])
  return columns(style, ['TIME', 'STEP', 'WHAT HAPPENED'], rows)
}

function describe(fact: Fact): string {
  switch (fact.kind) {
    case 'done':
    case 'compensated':
      return fact.attempt > 1 ? `${fact.kind}, at attempt ${fact.attempt}` : fact.kind
    case 'refused':
      return `refused: ${fact.error}`
    case 'failed':
    case 'timed-out':
      return `attempt ${fact.attempt} ${fact.kind.replace('-', ' ')}: ${fact.error}`
    case 'compensation-failed':
      return `attempt ${fact.attempt} to compensate failed: ${fact.error}`
    case 'abandoned':
      return 'given up, as it is optional'
    case 'hurried':
      return `${fact.by} asked for a retry`
    case 'adopted':
      return 'a controller took over'
    case 'decided':
      if (fact.outcome === 'completed') return 'decided: completed'
      return `decided: to be compensated${fact.cause ? `, because ${fact.cause} failed` : `. ${fact.reason}`}`
    case 'compensating':
      return `may have started: ${listed(fact.steps)}`
    case 'ended':
      return 'ended'
  }
}
