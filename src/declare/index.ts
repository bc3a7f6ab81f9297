export { cql } from '../codec/cql.js'
export type { CqlDuration } from '../codec/natives/times.js'
export type { Declaration } from './declaration.js'
