import { type Graph, reverseGraph } from '../base/graph.js'
import type { GraphNode } from '../planner/plan.js'
import { lines, type Style } from './style.js'

export interface TreeNode {
  readonly key: string
  readonly label: string
  readonly needs: readonly string[]
}

// Indentation grows with depth, so a deeper chain starts afresh at the margin, and the output stays linear.
const DEEPEST = 12

/** Each node above those that it needs. What a node needs is drawn once, where the node first appears. */
export function drawTree(nodes: readonly TreeNode[], { paint }: Style): string {
  const labels = new Map(nodes.map(({ key, label }) => [key, label]))
  const graph: Graph<string> = new Map(nodes.map(({ key, needs }) => [key, needs.filter((need) => labels.has(need))]))
  const drawn = new Set<string>()
  const continued: string[] = []
  const output: string[] = []
  const draw = (key: string, lead: string, margin: string, depth: number): void => {
    const needs = graph.get(key) ?? []
    const elsewhere =
      needs.length === 0 ? '' : drawn.has(key) ? ' (see above)' : depth === DEEPEST ? ' (see below)' : ''
    output.push(`${paint.dim(lead)}${labels.get(key)}${paint.dim(elsewhere)}`)
    if (elsewhere) return void continued.push(key)
    drawn.add(key)
    for (const [index, need] of needs.entries()) {
      const isLast = index === needs.length - 1
      draw(need, `${margin}${isLast ? '└─ ' : '├─ '}`, `${margin}${isLast ? '   ' : '│  '}`, depth + 1)
    }
  }
  const tops = [...reverseGraph(graph)].filter(([, dependants]) => dependants.length === 0).map(([key]) => key)
  // The last keys reach only what lies on a cycle, which has no top.
  for (const top of [...tops, ...graph.keys()]) {
    for (let key: string | undefined = top; key !== undefined; key = continued.pop()) {
      if (!drawn.has(key)) draw(key, '', '', 0)
    }
  }
  return output.join('\n')
}

const LOOKS = {
  create: { paint: 'green', fill: '#d1f0d9' },
  alter: { paint: 'cyan', fill: '#d3e8fb' },
  drop: { paint: 'magenta', fill: '#ecd9f7' },
  failed: { paint: 'red', fill: '#ffc9c9' },
  blocked: { paint: 'yellow', fill: '#ffe9a8' },
} as const

/** Everything needs its keyspace, and drawing that would hide the rest. */
function neededObjects({ needs }: GraphNode): string[] {
  return needs.filter((key) => !key.startsWith('keyspace:'))
}

export function graphTree(nodes: readonly GraphNode[], style: Style): string {
  const mark = ({ state }: GraphNode): string =>
    state === 'unchanged' ? '' : style.paint[LOOKS[state].paint](` [${state}]`)
  const label = (node: GraphNode): string => `${node.kind} ${style.paint.bold(node.object)}${mark(node)}`
  return drawTree(
    nodes.map((node) => ({ key: node.key, label: label(node), needs: neededObjects(node) })),
    style,
  )
}

function plainLabel({ kind, object, state }: GraphNode): string {
  return `${kind} ${object}${state === 'unchanged' ? '' : ` (${state})`}`
}

/** Nodes are numbered, so that no name can be read as syntax. */
function numberedEdges(nodes: readonly GraphNode[], arrow: string): string[] {
  const numbers = new Map<string, number>(nodes.map(({ key }, number) => [key, number]))
  return nodes.flatMap((node, number) =>
    neededObjects(node).flatMap((key) => (numbers.has(key) ? [`  n${number} ${arrow} n${numbers.get(key)}`] : [])),
  )
}

export function graphMermaid(nodes: readonly GraphNode[]): string {
  const text = (node: GraphNode): string =>
    plainLabel(node).replace(/[^\p{L}\p{N}_ .,()-]/gu, (sign) => `#${sign.codePointAt(0)};`)
  const states = new Set<string>(nodes.map(({ state }) => state))
  return lines([
    'flowchart LR',
    ...nodes.map(
      (node, number) => `  n${number}["${text(node)}"]${node.state === 'unchanged' ? '' : `:::${node.state}`}`,
    ),
    ...numberedEdges(nodes, '-->'),
    ...Object.entries(LOOKS).map(
      ([state, { fill }]) => states.has(state) && `  classDef ${state} fill:${fill},color:#000`,
    ),
  ])
}

export function graphDot(nodes: readonly GraphNode[]): string {
  const fill = ({ state }: GraphNode): string =>
    state === 'unchanged' ? '' : `, style=filled, fillcolor="${LOOKS[state].fill}"`
  return lines([
    'digraph schema {',
    '  rankdir=LR',
    '  node [shape=box]',
    ...nodes.map(
      (node, number) =>
        `  n${number} [label=${JSON.stringify(plainLabel(node).replaceAll('&', '&amp;'))}${fill(node)}]`,
    ),
    ...numberedEdges(nodes, '->'),
    '}',
  ])
}
