import { append } from './collections.js'

/** A directed graph: each node with the nodes that it needs. An edge to a node that is not a key is ignored. */
export type Graph<Node> = ReadonlyMap<Node, readonly Node[]>

export interface Sorted<Node> {
  /** Every node, after all that it needs (cycles aside), and otherwise in the graph's own order. */
  readonly order: readonly Node[]
  /** Cycles that share no node. Each node needs the next, and the last needs the first. */
  readonly cycles: readonly (readonly Node[])[]
}

/** Depth-first with its own stack, so that a long chain cannot overflow the call stack. */
export function sortGraph<Node>(graph: Graph<Node>): Sorted<Node> {
  const order = new Set<Node>()
  const cycles: Node[][] = []
  const path: { node: Node; needs: Iterator<Node>; lastInCycle: number }[] = []
  const depthOf = new Map<Node, number>()
  const enter = (node: Node): void => {
    const needs = graph.get(node)
    if (!needs || order.has(node)) return
    depthOf.set(node, path.length)
    path.push({ node, needs: needs.values(), lastInCycle: path.at(-1)?.lastInCycle ?? -1 })
  }
  for (const root of graph.keys()) {
    enter(root)
    for (let top = path.at(-1); top; top = path.at(-1)) {
      const next = top.needs.next()
      if (next.done) {
        path.pop()
        depthOf.delete(top.node)
        order.add(top.node)
        continue
      }
      const depth = depthOf.get(next.value)
      if (depth === undefined) enter(next.value)
      else if (depth > top.lastInCycle) {
        const cycle = path.slice(depth)
        for (const [offset, frame] of cycle.entries()) frame.lastInCycle = depth + offset
        cycles.push(cycle.map(({ node }) => node))
      }
    }
  }
  return { order: [...order], cycles }
}

/** The same graph with each node mapped to those that need it. */
export function reverseGraph<Node>(graph: Graph<Node>): Graph<Node> {
  const reversed = new Map<Node, Node[]>([...graph.keys()].map((node) => [node, []]))
  for (const [node, needs] of graph) for (const need of needs) reversed.get(need)?.push(node)
  return reversed
}

/** The starting nodes and all that they lead to. */
export function reachable<Node>(starts: Iterable<Node>, next: (node: Node) => Iterable<Node>): Set<Node> {
  const found = new Set(starts)
  for (const node of found) for (const other of next(node)) found.add(other)
  return found
}

/** Each node that has not failed itself but needs one that has, with every failed node that it needs at any depth. */
export function blockedBy<Node>(graph: Graph<Node>, failed: ReadonlySet<Node>): Map<Node, Node[]> {
  const blocked = new Map<Node, Node[]>()
  if (failed.size === 0) return blocked
  const dependants = reverseGraph(graph)
  for (const cause of failed) {
    for (const node of reachable([cause], (other) => dependants.get(other) ?? [])) {
      if (!failed.has(node)) append(blocked, node, cause)
    }
  }
  return blocked
}
