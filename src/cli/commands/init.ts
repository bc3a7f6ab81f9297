import { Flags } from '@oclif/core'
import { listed } from '../../base/text.js'
import { BaseCommand } from '../base-command.js'

export class Init extends BaseCommand {
  static override summary = 'Start a project: a config and a small schema, in this folder.'
  static override examples = ['cqlform init', 'cqlform init --as cql --keyspace billing']
  static override flags = {
    as: Flags.option({ options: ['ts', 'cql'] as const, default: 'ts', summary: 'io-ts codecs, or CQL.' })(),
    keyspace: Flags.string({ char: 'k', default: 'shop', helpValue: 'NAME', summary: "The keyspace's name." }),
  }

  async run(): Promise<void> {
    const { flags } = await this.parse(Init)
    const { writeStarter } = await import('../../project/config-starter.js')
    this.show(
      { written: await writeStarter(flags.keyspace, flags.as) },
      ({ written }, { paint }) => `Wrote ${listed(written)}. Next:

  ${paint.bold('cqlform dev')}     starts a local Cassandra
  ${paint.bold('cqlform plan')}    shows what would change
  ${paint.bold('cqlform apply')}   makes it so`,
    )
  }
}
