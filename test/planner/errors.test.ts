import { describe, expect, test } from 'vitest'
import { codesOf, cqlOf, hazardsIn, objectsOf, planFrom, server } from './offline.js'

const keyed = (key, rest = '') => `CREATE TABLE t (a int, b int, c int, PRIMARY KEY (${key})) ${rest};`

describe('root causes', () => {
  test('independent ones are all reported, block what they reach together, and leave the healthy branch planned', () => {
    const schema = (qty, zip, more) => `CREATE TYPE product (qty ${qty}${more});
      CREATE TYPE address (zip ${zip});
      CREATE TYPE customer (home frozen<address>${more});
      CREATE TABLE orders (id int PRIMARY KEY, p frozen<product>, c frozen<customer>${more});
      CREATE TABLE reviews (id int PRIMARY KEY${more});`
    const plan = planFrom(schema('int', 'int', ''), schema('text', 'text', ', note text'))
    expect(plan.errors).toMatchObject([
      {
        code: 'field-type-changed',
        object: 'shop.product',
        live: 'qty int',
        wanted: 'qty text',
        at: { line: 1, column: 22 },
        fix: expect.any(String),
      },
      { code: 'field-type-changed', object: 'shop.address' },
    ])
    expect(plan.blocked).toMatchObject([
      { object: 'shop.customer', causes: ['shop.address'] },
      { object: 'shop.orders', causes: ['shop.address', 'shop.product'] },
    ])
    expect(cqlOf(plan)).toEqual(['ALTER TABLE shop.reviews ADD note text'])
    expect(plan.graph.map(({ state }) => state)).toEqual(['failed', 'failed', 'blocked', 'blocked', 'alter'])
  })

  test('a blocked table still reports a mistake of its own', () => {
    const schema = (type) => `CREATE TYPE a (x ${type}); CREATE TABLE t (k int PRIMARY KEY, a frozen<a>, v ${type});`
    expect(codesOf(planFrom(schema('int'), schema('text')))).toEqual(['field-type-changed', 'column-type-changed'])
  })

  test.each([
    ['a, b', 'b, a', ''],
    ['a, b, c', 'a, c, b', ''],
    ['a, b', '(a, b)', ''],
    ['a, b', 'a', ''],
    ['a, b', 'a, b', 'WITH CLUSTERING ORDER BY (b DESC)'],
    ['a, b', 'a, b', 'WITH COMPACT STORAGE'],
  ])('the key (%s) cannot become (%s) %s, and the table is never dropped for it', (from, to, rest) => {
    const plan = planFrom(keyed(from), keyed(to, rest), { prune: true })
    expect([codesOf(plan), plan.steps]).toEqual([['key-changed'], []])
  })

  const nested = (more) => `CREATE TYPE a (x int${more}); CREATE TYPE b (a tuple<int, frozen<a>>);`
  const holder = 'CREATE TABLE t (k int, v frozen<b>, PRIMARY KEY (k));'

  test.each([
    ['type-in-partition-key', 'CREATE TABLE t (k frozen<b> PRIMARY KEY);'],
    [
      'type-in-partition-key',
      `${holder} CREATE MATERIALIZED VIEW v AS SELECT * FROM t WHERE k IS NOT NULL AND v IS NOT NULL PRIMARY KEY (v, k);`,
    ],
    ['type-in-index', `${holder} CREATE INDEX ON t (v);`],
    ['type-in-index', `${holder} CREATE INDEX ON t (v) USING 'sai';`],
    ['invalid-key', 'CREATE TABLE t (k int, c frozen<b>, PRIMARY KEY (k, c));', ', y duration'],
  ])('%s keeps new fields out, once: %s', (code, users, fields = ', y int, z int') => {
    // Declared, that last table would be a mistake in the files already.
    const wanted = code === 'invalid-key' ? '' : users
    const plan = planFrom(nested('') + users, nested(fields) + wanted)
    expect(plan.errors).toMatchObject([
      { code, object: 'shop.a', live: '(x int)', wanted: expect.stringContaining('y '), fix: expect.any(String) },
    ])
    expect(plan.steps).toEqual([])
  })

  test('a type cannot grow under an index that the same plan creates', () => {
    const plan = planFrom(nested('') + holder, `${nested(', y int')}${holder} CREATE INDEX ON t (v);`)
    expect([plan.errors, plan.steps]).toMatchObject([[{ code: 'type-in-index', object: 'shop.a' }], []])
  })

  test('a type may grow before a new table puts it in a key', () => {
    const { steps } = planFrom(nested(''), `${nested(', y int')} CREATE TABLE t (k frozen<b> PRIMARY KEY);`)
    expect(steps).toMatchObject([{ object: 'shop.a' }, { object: 'shop.t', after: [0] }])
  })

  test('a view is not dropped for a rebuild that could not be finished', () => {
    const view =
      'CREATE MATERIALIZED VIEW v AS SELECT a, b FROM t WHERE a IS NOT NULL AND b IS NOT NULL PRIMARY KEY (b, a);'
    const wanted = `CREATE TABLE t (a int, b int, PRIMARY KEY (a, b)); ${view}`
    const plan = planFrom(keyed('a, b') + view, wanted, {
      prune: true,
      ...server('5.0.9', { materialized_views_enabled: 'false' }),
    })
    expect([plan.errors, plan.blocked, plan.steps]).toMatchObject([
      [{ object: 'shop.v' }],
      [{ object: 'shop.t', causes: ['shop.v'] }],
      [],
    ])
  })

  test('nothing is pruned while the files have mistakes', () => {
    const plan = planFrom(`${keyed('a')} CREATE TYPE old (x int);`, 'CREATE TABLE t (a int PRIMARY KEY, b in t);', {
      prune: true,
    })
    expect([plan.steps, objectsOf(plan.kept)]).toEqual([[], ['shop.old']])
  })

  test('a keyspace that is neither live nor declared is one error', () => {
    const plan = planFrom('', 'CREATE TABLE typo.t (k int PRIMARY KEY);')
    expect([codesOf(plan), plan.blocked, plan.steps]).toEqual([['unknown-keyspace'], [], []])
  })
})

describe('renames', () => {
  test('are pointed out, never guessed', () => {
    const plan = planFrom(
      'CREATE TYPE a (mail text); CREATE TABLE t (k int PRIMARY KEY, mail text);',
      'CREATE TYPE a (email text); CREATE TABLE t (k int PRIMARY KEY, email text);',
    )
    expect(cqlOf(plan)).toEqual(['ALTER TYPE shop.a ADD email text', 'ALTER TABLE shop.t ADD email text'])
    expect(plan.notes.map(({ message }) => message)).toEqual([
      expect.stringContaining('-- @renamed from=mail'),
      expect.stringContaining('backfill'),
    ])
    expect(
      planFrom('CREATE TABLE t (k int PRIMARY KEY);', 'CREATE TABLE t (id int PRIMARY KEY);').errors[0].fix,
    ).toContain('@renamed from=k')
  })

  test('of a column outside the key are refused, not turned into a drop and an add', () => {
    const plan = planFrom(keyed('a'), 'CREATE TABLE t (a int PRIMARY KEY, b int,\nd int -- @renamed from=c\n);', {
      prune: true,
    })
    expect([codesOf(plan), plan.steps]).toEqual([['invalid-rename'], []])
  })
})

describe('what a server lacks', () => {
  const index = (using) => `${keyed('a')} CREATE INDEX ON t (b) ${using};`

  test.each([
    ['4.1.10', {}, 'CREATE TYPE a (v vector<float, 2>);', '5.0'],
    ['4.1.10', {}, index("USING 'sai'"), '5.0'],
    ['4.1.10', {}, keyed('a', "WITH compaction = {'class': 'UnifiedCompactionStrategy'}"), '5.0'],
    [
      '5.0.9',
      { dynamic_data_masking_enabled: 'false' },
      'CREATE TABLE t (k int MASKED WITH DEFAULT PRIMARY KEY);',
      'dynamic_data_masking_enabled',
    ],
    [
      '5.0.9',
      { sasi_indexes_enabled: 'false' },
      index("USING 'org.apache.cassandra.index.sasi.SASIIndex'"),
      'sasi_indexes_enabled',
    ],
    ['5.0.9', { cdc_enabled: 'false' }, keyed('a', 'WITH cdc = true'), 'cdc_enabled'],
    ['5.0.9', { columns_per_table_fail_threshold: '2' }, keyed('a'), 'columns_per_table_fail_threshold'],
    [
      '5.0.9',
      { table_properties_ignored: '[comment, cdc]' },
      keyed('a', "WITH comment = 'x'"),
      'table_properties_ignored',
    ],
  ])('%s with %j refuses %s', (version, settings, text, named) => {
    const { errors } = planFrom('', text, server(version, settings))
    expect(errors).toMatchObject([{ code: 'feature-unavailable' }])
    expect(`${errors[0].message} ${errors[0].fix}`).toContain(named)
    expect(planFrom('', text).errors).toEqual([])
  })
})

describe('replication', () => {
  const keyspace = (replicas, rest = '') =>
    `CREATE KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', ${replicas}} ${rest};`
  const cluster = server('5.0.9', {}, { east: 3, west: 3 })

  test('changes last, spelt out for each datacenter, with its hazard and its repair', () => {
    const plan = planFrom(
      `${keyspace("'east': 1")} CREATE TYPE old (x int);`,
      `${keyspace("'replication_factor': 3")} ${keyed('a')}`,
      { ...cluster, prune: true },
    )
    expect(objectsOf(plan.steps)).toEqual(['shop.t', 'shop.old', 'shop'])
    expect(cqlOf(plan).at(-1)).toBe(
      "ALTER KEYSPACE shop WITH replication = {'class': 'NetworkTopologyStrategy', 'east': '3', 'west': '3'}",
    )
    expect(hazardsIn(plan)).toEqual(['changes-replication:shop'])
    expect(plan.steps.at(-1).notes.join()).toMatch(/nodetool rebuild -ks shop -- east.*nodetool repair --full shop/)
  })

  test.each([
    ["'replication_factor': 3", '', []],
    ["'east': 3", '', ['changes-replication:shop', 'removes-datacenter:shop']],
    ["'east': 3, 'west': 0", '', ['changes-replication:shop', 'removes-datacenter:shop']],
    ["'east': '3', 'west': 3", 'AND durable_writes = false', ['weakens-durability:shop']],
  ])('from three in each to %s %s', (replicas, rest, hazards) => {
    expect(hazardsIn(planFrom(keyspace("'east': 3, 'west': 3"), keyspace(replicas, rest), cluster))).toEqual(hazards)
  })

  test.each(["'eats': 3", "'east': 6", "'east': 0"])('%s is refused', (replicas) => {
    expect(codesOf(planFrom(keyspace("'east': 3"), keyspace(replicas), cluster))).toEqual(['invalid-replication'])
  })

  test('is left alone when the keyspace is not declared', () => {
    expect(planFrom(keyspace("'east': 3") + keyed('a'), keyed('a'), { ...cluster, prune: true })).toMatchObject({
      steps: [],
      kept: [],
    })
  })
})

describe('steps', () => {
  test('come in waves, each naming the steps that it needs, through unchanged objects too', () => {
    const live = 'CREATE TYPE a (x int); CREATE TYPE b (a frozen<a>); CREATE TABLE t (k int PRIMARY KEY, b frozen<b>);'
    const plan = planFrom(
      live,
      `${live} ALTER TYPE a ADD y int; ALTER TABLE t ADD n int; CREATE INDEX i ON t (n); CREATE TABLE u (k int PRIMARY KEY);`,
    )
    expect(plan.steps.map(({ object, after }) => [object, after])).toEqual([
      ['shop.a', []],
      ['shop.u', []],
      ['shop.t', [0]],
      ['shop.i', [2]],
    ])
    expect(plan.steps[0].notes.join()).toMatch(/Permanent.*It reaches shop\.t\..*Prepared statements/)
  })

  test('a target takes what it needs and nothing else, mistakes elsewhere included', () => {
    const wanted =
      'CREATE TYPE a (x int); CREATE TABLE t (k int PRIMARY KEY, a frozen<a>); CREATE TABLE u (k int PRIMARY KEY); CREATE TYPE bad (x nope);'
    expect(planFrom('', wanted, { targets: ['t'] })).toMatchObject({
      errors: [],
      steps: [{ object: 'shop.a' }, { object: 'shop.t' }],
    })
    expect(codesOf(planFrom('', wanted, { targets: ['shop.missing'] }))).toEqual(['unknown-target'])
  })

  test("another project's objects, and a view that backs an index, are not pruned", () => {
    const live = `${keyed('a, b')} CREATE INDEX by_c ON t (c); CREATE TABLE theirs (k int PRIMARY KEY, v int); CREATE INDEX ON theirs (v);
      CREATE MATERIALIZED VIEW by_c_index AS SELECT * FROM t WHERE a IS NOT NULL AND b IS NOT NULL PRIMARY KEY (b, a);`
    const plan = planFrom(live, `${keyed('a, b')} CREATE INDEX by_c ON t (c);`, {
      prune: true,
      isForeign: ({ name }) => name === 'theirs',
    })
    expect([plan.steps, objectsOf(plan.kept)]).toEqual([[], ['shop.by_c_index']])
  })
})

test('a key that changes in shape and in type is one mistake', () => {
  const plan = planFrom('CREATE TABLE t (k int, c int, PRIMARY KEY (k, c));', 'CREATE TABLE t (k text PRIMARY KEY);')
  expect(codesOf(plan)).toEqual(['key-changed'])
})
