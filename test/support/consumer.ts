import { mkdirSync, readdirSync, symlinkSync } from 'node:fs'
import { join, relative, resolve } from 'node:path'
import ts from 'typescript'
import { built } from './cli.js'
import { tempFolder } from './shared.js'

/** An application's folder, with the built package and its dependencies linked in. */
export async function consumerFolder(files: Record<string, string>): Promise<string> {
  await built()
  const folder = tempFolder({ 'package.json': '{ "type": "module" }', ...files })
  mkdirSync(join(folder, 'node_modules'))
  symlinkSync(resolve('.'), join(folder, 'node_modules/cqlform'))
  for (const name of readdirSync('node_modules'))
    symlinkSync(resolve('node_modules', name), join(folder, 'node_modules', name))
  return folder
}

/** What a strict project's compiler says of these files. */
export function typeErrors(folder: string, names: string[]): { file: string; line: number; message: string }[] {
  const program = ts.createProgram(
    names.map((name) => join(folder, name)),
    {
      strict: true,
      noEmit: true,
      skipLibCheck: true,
      target: ts.ScriptTarget.ES2023,
      module: ts.ModuleKind.NodeNext,
      types: ['node'],
      typeRoots: [resolve('node_modules/@types')],
    },
  )
  return ts.getPreEmitDiagnostics(program).map(({ file, start = 0, messageText }) => ({
    file: relative(folder, file?.fileName ?? folder),
    line: (file?.getLineAndCharacterOfPosition(start).line ?? 0) + 1,
    message: ts.flattenDiagnosticMessageText(messageText, '\n'),
  }))
}
