import { Flags } from '@oclif/core'
import { CqlformError } from '../../base/diagnostic.js'
import { listed } from '../../base/text.js'
import { CONFIG_NAMES } from '../../project/config-file.js'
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
    if (!/^\w{1,48}$/.test(flags.keyspace)) {
      throw new CqlformError({ code: 'usage', message: "A keyspace's name is up to 48 letters, digits and underscores." })
    }
    const [{ starterFiles }, { refuseExisting, writeFiles }] = await Promise.all([import('../starter.js'), import('../write-files.js')])
    const fix = 'Run init in another folder, or move that file away.'
    refuseExisting(CONFIG_NAMES, fix)
    this.show(
      { written: await writeFiles('.', starterFiles(flags.keyspace, flags.as), { fix }) },
      ({ written }, { paint }) => `Wrote ${listed(written)}. Next:

  ${paint.bold('cqlform dev')}     starts a local Cassandra
  ${paint.bold('cqlform plan')}    shows what would change
  ${paint.bold('cqlform apply')}   makes it so`,
    )
  }
}
