import { Flags } from '@oclif/core'
import { lines } from '../../report/style.js'
import { BaseCommand } from '../base-command.js'
import { connectionFlags, repeatable, withIdleFlags } from '../flags.js'
import { loadSettings, requireKeyspace } from '../settings.js'
import { writeCode, writeJson } from '../terminal.js'

export class Pull extends BaseCommand {
  static override summary = 'Write out a live keyspace as a schema.'
  static override description = 'Default options are left out. A plan of the result has no steps.'
  static override examples = ['cqlform pull -k shop > schema.cql', 'cqlform pull -k shop -k audit --as ts --out schema/']
  static override flags = withIdleFlags({
    as: Flags.option({ options: ['cql', 'ts'] as const, default: 'cql', summary: 'CQL, or io-ts codecs.' })(),
    out: Flags.string({ helpValue: 'DIR', summary: 'Write files into this folder, instead of to stdout.' }),
    force: Flags.boolean({ dependsOn: ['out'], summary: 'Overwrite files that exist.' }),
    ...connectionFlags,
    keyspace: Flags.string({ ...repeatable, char: 'k', delimiter: ',', helpValue: 'NAME', summary: 'A keyspace to pull.' }),
  })

  async run(): Promise<void> {
    const { flags } = await this.parse(Pull)
    const settings = await loadSettings({ ...flags, keyspace: flags.keyspace?.[0] })
    const { pull } = await import('../../migrate/pull.js')
    const { files } = await pull({ ...settings, keyspaces: flags.keyspace ?? [requireKeyspace(settings)], as: flags.as })
    if (flags.out) {
      const { writeFiles } = await import('../write-files.js')
      const written = await writeFiles(flags.out, files, { overwrite: flags.force, fix: 'Pass --force to overwrite it.' })
      this.show({ written }, (safe) => lines(safe.written.map((path) => `Wrote ${path}`)))
    } else if (this.wantsJson) writeJson({ files })
    else writeCode(files.map(({ text }) => text).join('\n'))
  }
}
