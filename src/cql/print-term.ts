import type { Restriction, Term } from '../model/term.js'
import { printType, quoteName, quoteString, quoteTypeName } from './quote.js'

export function printTerms(terms: readonly Term[]): string {
  return terms.map(printTerm).join(', ')
}

export function printTerm(term: Term): string {
  switch (term.kind) {
    case 'string':
      return quoteString(term.value)
    case 'constant':
      return term.text
    case 'list':
      return `[${printTerms(term.items)}]`
    case 'set':
      return `{${printTerms(term.items)}}`
    case 'tuple':
      return `(${printTerms(term.items)})`
    case 'map':
      return `{${term.entries.map(([key, value]) => `${printTerm(key)}: ${printTerm(value)}`).join(', ')}}`
    case 'record':
      return `{${term.fields.map(([name, value]) => `${quoteName(name)}: ${printTerm(value)}`).join(', ')}}`
    case 'call':
      return `${term.keyspace ? `${quoteName(term.keyspace)}.` : ''}${quoteTypeName(term.name)}(${printTerms(term.args)})`
    case 'hint':
      return `(${printType(term.type)}) ${printTerm(term.term)}`
  }
}

export function printWhere(where: readonly Restriction[]): string {
  const printOne = ({ columns, operator, value }: Restriction): string => {
    const names = columns.map(quoteName).join(', ')
    return `${columns.length > 1 ? `(${names})` : names} ${operator} ${operator === 'IS NOT' ? 'NULL' : printTerm(value)}`
  }
  return where.map(printOne).join(' AND ')
}
