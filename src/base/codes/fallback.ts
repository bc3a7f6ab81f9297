/** Errors of the fallback cache: each code with what it means and what to do. */
export const fallbackCodes = {
  'schema-not-applied':
    'A running application needs a type, table, field or column that the keyspace lacks. Applications never change the schema: export the declaration from your schema module and run `cqlform apply`. The application notices within seconds, with no restart.',
  'schema-unavailable':
    'A running application could not read the live schema, usually because Cassandra is unreachable. It keeps trying. Meanwhile cached methods call their backends directly.',
} as const
