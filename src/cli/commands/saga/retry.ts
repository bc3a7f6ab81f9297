import { Args, Flags } from '@oclif/core'
import { CqlformError } from '../../../base/diagnostic.js'
import { lines } from '../../../report/style.js'
import { BaseCommand } from '../../base-command.js'
import { connectionFlags } from '../../flags.js'
import { author } from '../fallback/shared.js'
import { oneLine, paintState, sagaArg, withOperator } from './shared.js'

export class SagaRetry extends BaseCommand {
  static override summary = 'Ask the running processes to retry a failed call now, without waiting out its backoff.'
  static override examples = ['cqlform saga retry purchase order-17', 'cqlform saga retry purchase --stuck']
  static override args = {
    saga: sagaArg,
    key: Args.string({ multiple: true, ignoreStdin: true, description: 'The keys to retry.' }),
  }
  static override flags = { stuck: Flags.boolean({ summary: 'Retry every saga that is stuck.' }), ...connectionFlags }

  async run(): Promise<void> {
    const { args, flags } = await this.parse(SagaRetry)
    const keys = args.key?.length ? args.key : undefined
    if (Boolean(flags.stuck) === Boolean(keys)) {
      throw new CqlformError({ code: 'usage', message: 'Give either the keys to retry or --stuck.' })
    }
    const sagas = await withOperator(flags, (operator) => operator.retry(args.saga, keys, { by: author() }))
    this.show({ sagas }, ({ sagas }, style) => {
      const outcomes = sagas.map(({ key, state, isChanged }) => {
        const outcome = isChanged ? 'it will be retried within seconds' : 'no call is waiting out a backoff'
        return `${oneLine(key)} is ${paintState(state, style)}: ${outcome}.`
      })
      return lines(outcomes) || 'No saga is stuck.'
    })
  }
}
