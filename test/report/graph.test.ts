import { expect, test } from 'vitest'
import { drawTree, graphDot, graphMermaid, graphTree } from '../../src/report/graph.js'
import { AFTER, BEFORE, PLAIN, planBetween } from './plans.js'

const numbered = (count: number, needs: (n: number) => number[]) =>
  Array.from({ length: count }, (_, n) => ({ key: `${n}`, label: `t${n}`, needs: needs(n).map(String) }))

test('a tree marks what failed and what it blocks', async () => {
  const tree = graphTree((await planBetween(BEFORE, AFTER)).graph, PLAIN)
  expect(tree).toMatch(/^table shop.orders \[blocked\]\n├─ type shop.\w+ \[failed\]\n└─ type shop.\w+ \[failed\]$/m)
  expect(tree).toContain('table shop.users\n└─ type shop.address [alter]')
})

test('what is shared is drawn once', () => {
  const diamond = numbered(5, (n) => [[1, 2], [3], [3], [4], []][n])
  expect(drawTree(diamond, PLAIN)).toBe('t0\n├─ t1\n│  └─ t3\n│     └─ t4\n└─ t2\n   └─ t3 (see above)')
})

test.each([
  ['a long chain', numbered(10_000, (n) => [n + 1])],
  ['a ladder, with more paths than atoms', numbered(10_000, (n) => [n + 1, n + 2])],
  ['a wide fan', numbered(10_000, (n) => (n === 0 ? [] : [0]))],
  ['a cycle', numbered(10_000, (n) => [(n + 1) % 10_000])],
])('%s shows every node, in output that grows only with the graph', (_, nodes) => {
  const tree = drawTree(nodes, PLAIN)
  expect(new Set(tree.match(/t\d+/g)).size).toBe(nodes.length)
  expect(tree.length).toBeLessThan(nodes.length * 150)
})

test('Mermaid and DOT have the edges and the marks, and a name stays text', async () => {
  const odd = 'CREATE TYPE "a""]-->x<b>" (n int); CREATE TABLE t (id int PRIMARY KEY, a frozen<"a""]-->x<b>">);'
  const { graph } = await planBetween(BEFORE, `${AFTER}${odd}`)
  const id = (object: string) => `n${graph.findIndex((node) => node.object === object)}`
  expect(graphMermaid(graph)).toContain(`${id('shop.orders')} --> ${id('shop.money')}`)
  expect(graphMermaid(graph)).toContain('["type shop.money (failed)"]:::failed')
  expect(graphMermaid(graph)).toContain('["type shop.a#34;#93;--#62;x#60;b#62; (create)"]')
  expect(graphDot(graph)).toContain(`${id('shop.orders')} -> ${id('shop.money')}`)
  expect(graphDot(graph)).toContain('label="type shop.a\\"]-->x<b> (create)"')
})
