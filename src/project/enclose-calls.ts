interface Syntax {
  readonly type: string
  readonly start?: number
  readonly end?: number
  readonly right?: Syntax
}

interface CompiledFile {
  readonly code: string
  readonly ast: { readonly program: { readonly body: readonly { declarations?: { init?: Syntax }[] }[] } }
}

const MANY_STATEMENTS = 500

/**
 * A Babel plugin that turns `const a = f()` into `const a = (() => f())()` in a long module. Each declaration notes its
 * line, which V8 finds by scanning its function from the start: in one long function, that takes quadratic time.
 */
export const encloseCalls = {
  post({ code, ast: { program } }: CompiledFile): void {
    if (program.body.length < MANY_STATEMENTS) return
    for (const declarator of program.body.flatMap(({ declarations = [] }) => declarations)) {
      const { init } = declarator
      // An export has by now become `a = exports.a = f()`.
      const call = init?.type === 'AssignmentExpression' ? init.right : init
      if (call?.type !== 'CallExpression' || !call.end) continue
      if (code.slice(init?.start ?? call.start, call.end).includes('await')) continue
      const callee = { type: 'ArrowFunctionExpression', params: [], body: init }
      declarator.init = { type: 'CallExpression', callee, arguments: [] } as Syntax
    }
  },
}
