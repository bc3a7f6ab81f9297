import fc from 'fast-check'
import { expect, test } from 'vitest'
import { blockedBy, sortGraph } from '../../src/base/graph.js'

const graphs = fc.array(fc.array(fc.nat(11), { maxLength: 3 }), { minLength: 12, maxLength: 12 })

function reaches(graph, from, to, seen = new Set()) {
  return graph.get(from).some((next) => next === to || (!seen.has(next) && reaches(graph, next, to, seen.add(next))))
}

test('a node follows all that it needs, and a cycle is found exactly when there is one', () => {
  const property = fc.property(graphs, fc.boolean(), (edges, isAcyclic) => {
    const graph = new Map(edges.map((needs, node) => [node, needs.filter((need) => !isAcyclic || need > node)]))
    const { order, cycles } = sortGraph(graph)
    expect(order.toSorted((a, b) => a - b)).toEqual([...graph.keys()])
    expect(cycles.length > 0).toBe(order.some((node) => reaches(graph, node, node)))
    expect(new Set(cycles.flat()).size).toBe(cycles.flat().length)
    for (const cycle of cycles)
      cycle.forEach((node, at) => expect(graph.get(node)).toContain(cycle[(at + 1) % cycle.length]))
    if (cycles.length > 0) return
    for (const [node, needs] of graph)
      for (const need of needs) expect(order.indexOf(need)).toBeLessThan(order.indexOf(node))
  })
  fc.assert(property, { seed: 1, numRuns: 300 })
})

test('a blocked node names every failed node that it reaches', () => {
  const property = fc.property(graphs, fc.uniqueArray(fc.nat(11), { maxLength: 3 }), (edges, failed) => {
    const graph = new Map(edges.entries())
    const blocked = blockedBy(graph, new Set(failed))
    for (const node of graph.keys()) {
      expect(blocked.get(node) ?? []).toEqual(
        failed.includes(node) ? [] : failed.filter((cause) => reaches(graph, node, cause)),
      )
    }
  })
  fc.assert(property, { seed: 2, numRuns: 300 })
})

test('a chain far deeper than the call stack is sorted', () => {
  const chain = new Map(Array.from({ length: 100_000 }, (_, node) => [node, [node + 1]]))
  expect(sortGraph(chain).order[0]).toBe(99_999)
})
