import { CommandHelp, Help } from '@oclif/core'

// oclif would repeat every flag in the usage line.
class ShortUsage extends CommandHelp {
  protected override usage(): string {
    const args = Object.values(this.command.args).map((arg) => `${this.arg(arg)}${arg.multiple ? '...' : ''}`)
    return `$ ${[this.config.bin, this.command.id, ...args].join(' ')} [FLAGS]`
  }
}

export class CqlformHelp extends Help {
  protected override CommandHelpClass = ShortUsage
}
