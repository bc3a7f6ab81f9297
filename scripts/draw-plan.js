// Draws docs/plan.svg: what `cqlform plan` really prints for a schema with mistakes, against a Cassandra of its own.
import { spawnSync } from 'node:child_process'
import { mkdtempSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { fileURLToPath } from 'node:url'
import { LocalCluster } from '../dist/dev/local-cluster.js'

const LIVE = `CREATE KEYSPACE shop WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1};
CREATE TYPE address (street text, zip int);
CREATE TYPE money (amount int, currency text);
CREATE TABLE orders (id uuid PRIMARY KEY, ship_to frozen<address>, total frozen<money>);
CREATE TABLE products (sku text PRIMARY KEY);
`
const WANTED = LIVE.replace('zip int', 'zip text')
  .replace('amount int', 'amount decimal')
  .replace('sku text PRIMARY KEY', 'sku text PRIMARY KEY, in_stock int')

const COLUMNS = 100
const CELL = { width: 8.4, height: 18 }
const MARGIN = 16
const COLOURS = { 31: '#ff7b72', 32: '#56d364', 33: '#e3b341', 35: '#d2a8ff', 36: '#56d4dd' }

async function realPlan(network) {
  const cwd = mkdtempSync(join(tmpdir(), 'cqlform-picture-'))
  const cluster = new LocalCluster({ directory: cwd, network, fast: true })
  const run = (schema, ...args) => {
    writeFileSync(join(cwd, 'schema.cql'), schema)
    const bin = fileURLToPath(new URL('../bin/cqlform.js', import.meta.url))
    const env = { CQLFORM_HOSTS: cluster.hosts[0], FORCE_COLOR: '1', COLUMNS: String(COLUMNS) }
    return spawnSync(process.execPath, [bin, ...args, 'schema.cql'], { cwd, env, encoding: 'utf8' })
  }
  try {
    await cluster.start()
    const applied = run(LIVE, 'apply', '--yes')
    if (applied.status !== 0) throw new Error(applied.stdout + applied.stderr)
    return run(WANTED, 'plan').stdout.trimEnd()
  } finally {
    await cluster.destroy()
  }
}

/** Each stretch of one look is placed by its column, so the picture lines up in any font. */
function drawLine(line, row) {
  let [column, fill, weight] = [0, undefined, undefined]
  const spans = line.split('\u001b[').map((part, index) => {
    const [, code, text] = index === 0 ? ['', '', part] : /^(\d+)m(.*)/.exec(part)
    if (code === '39' || code in COLOURS) fill = COLOURS[code]
    else if (code) weight = { 1: 'font-weight="bold"', 2: 'opacity=".65"' }[code]
    const x = MARGIN + (column + text.search(/\S/)) * CELL.width
    const shown = text.trim()
    column += text.length
    const place = `x="${x.toFixed(1)}" y="${MARGIN + (row + 0.8) * CELL.height}" textLength="${(shown.length * CELL.width).toFixed(1)}"`
    const attributes = [place, fill && `fill="${fill}"`, weight].filter(Boolean).join(' ')
    return shown && `<text ${attributes}>${shown.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`
  })
  return spans.join('')
}

// The optional argument is another loopback range, for when 127.0.0.1 is taken.
const lines = ['$ cqlform plan schema.cql', ...(await realPlan(process.argv[2])).split('\n')]
const [width, height] = [COLUMNS * CELL.width + 2 * MARGIN, lines.length * CELL.height + 2 * MARGIN]
writeFileSync(
  new URL('../docs/plan.svg', import.meta.url),
  `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}" viewBox="0 0 ${width} ${height}" role="img">
<title>A plan with one healthy change, two errors and the table that they block</title>
<rect width="100%" height="100%" rx="8" fill="#0d1117"/>
<g font-family="ui-monospace, Menlo, Consolas, 'DejaVu Sans Mono', monospace" font-size="14" fill="#e6edf3" style="white-space:pre" xml:space="preserve">
${lines.map(drawLine).filter(Boolean).join('\n')}
</g>
</svg>
`,
)
