import * as t from 'io-ts'
import { describe, expect, it } from 'vitest'
import { Refusal, saga } from '../../src/saga/index.js'
import { runCli } from '../support/cli.js'
import { failing, forever, Order, order, QUICK, recording, useSagas } from './support/setup.js'

const steps = { hold: { result: t.string }, pay: { after: ['hold'] }, ship: { after: ['pay'] } } as const
const STEPS = Object.keys(steps)
const sale = saga('sale', { input: Order, defaults: { ...QUICK, attempts: 1, backoff: '1h' }, steps })
const [ledger, listed] = ['ledger', 'listed'].map((name) => saga(name, { input: Order, defaults: QUICK, steps }))
const lab = useSagas([sale, ledger, listed])

const refuseIfBad = ({ key }) => key.startsWith('bad') && Promise.reject(new Refusal('Out of stock.'))
const cli = (...args) => runCli(['saga', ...args, '--hosts', lab.host, '--keyspace', lab.keyspace])
const json = async (...args) => JSON.parse((await cli(...args, '--json')).stdout)

async function controller(declared, overrides = {}) {
  const { calls, handlers } = recording(STEPS, { hold: () => 'H', ship: refuseIfBad, ...overrides })
  const sagas = await lab.connect()
  return { calls, sagas, run: await sagas.orchestrate(declared, handlers) }
}

describe('cqlform saga', () => {
  it('shows a stuck saga, which survives its controller, and has it retried', async () => {
    const first = await controller(sale, { 'undo pay': failing(new Error('The bank\u001b[2J is down.')) })
    const stuck = []
    first.sagas.on('stuck', (event) => stuck.push(event))
    await expect(first.run('bad-1', order)).rejects.toMatchObject({ code: 'saga-stuck' })
    expect(stuck).toMatchObject([{ saga: 'sale', key: 'bad-1', step: 'pay' }])
    expect(first.calls).toEqual(['hold', 'pay', 'ship', 'undo ship', 'undo pay'])
    await first.sagas.close()

    const { stdout } = await cli('show', 'sale', 'bad-1')
    expect(stdout.replace(/\d{4}-.*Z/, 'TIME').replace(/^(\+\S+|TIME) +/gm, '')).toMatchInlineSnapshot(`
      "sale bad-1 is stuck
      Started: TIME, orchestrated
      Input:   {"id": 1152921504606846976, "name": "Ada"}

      hold compensating ("H")
      └─ pay stuck
         └─ ship compensated

      STEP  WHAT HAPPENED
      hold  done
      pay   done
      ship  refused: Out of stock.
      decided: to be compensated, because ship failed
      may have started: hold, pay and ship
      ship  compensated
      pay   attempt 1 to compensate failed: The bank\\u001b[2J is down.
      "
    `)

    const second = await controller(sale)
    expect(await json('retry', 'sale', '--stuck')).toMatchObject({ sagas: [{ key: 'bad-1', isChanged: true }] })
    await expect.poll(async () => (await second.sagas.show(sale, 'bad-1')).state).toBe('compensated')
    expect(second.calls).toEqual(['undo pay', 'undo hold'])
  })

  it('compensates a running saga after a yes, and never a completed one', async () => {
    const aborted = ({ key, signal }) =>
      key === 'slow' && new Promise((resolve) => signal.addEventListener('abort', resolve))
    const { calls, run } = await controller(sale, { pay: aborted })
    const outcome = run('slow', order)
    await expect.poll(() => calls).toContain('pay')
    expect((await json('compensate', 'sale', 'slow', '--reason', 'x')).errors).toMatchObject([
      { code: 'not-confirmed' },
    ])
    expect((await cli('compensate', 'sale', 'slow', '--reason', 'by phone', '--yes')).code).toBe(0)
    expect(await outcome).toMatchObject({
      status: 'compensated',
      cause: undefined,
      reason: expect.stringMatching(/by phone$/),
    })
    expect(calls).toEqual(['hold', 'pay', 'undo pay', 'undo hold'])

    await run('fine', order)
    const refused = await json('compensate', 'sale', 'fine', '--reason', 'x', '--yes')
    expect(refused.errors).toMatchObject([{ code: 'saga-already-decided' }])
  })

  it('lists by state and age, the live ones first', async () => {
    const { run, sagas } = await controller(listed, { pay: ({ key }) => key === 'live' && forever() })
    await run.start('live', order)
    for (const key of ['good', 'bad']) await run(key, order)
    await sagas.close({ drain: 0 })
    const keys = async (options) => (await sagas.list({ saga: listed, ...options })).map(({ key }) => key)
    expect(await keys({ newerThan: '1h', olderThan: 0 })).toEqual(['live', 'bad', 'good'])
    expect(await keys({ olderThan: '1h' })).toEqual([])
    expect(await keys({ newerThan: 0 })).toEqual([])
    expect(await keys({ states: ['compensated'] })).toEqual(['bad'])
    expect(await json('list', 'listed', '--state', 'Running,completed', '--limit', '1')).toMatchObject({
      sagas: [{ saga: 'listed', key: 'live', state: 'running' }],
      hasMore: true,
    })
    expect((await cli('list')).stdout).toMatch(/^SAGA +KEY +STARTED +AGE +STATE\nlisted +live .* running\n/)
  })

  it.each([
    [['show', 'sael', 'x'], 'Did you mean sale?'],
    [['show', 'sale', 'x'], 'no run with the key "x"'],
    [['list', '--state', 'done'], '"done" is not one of running'],
    [['retry', 'sale'], 'either the keys to retry or --stuck'],
    [['replay', 'sale', '--step', 'pay', '--since', '1h', '--until', '2h', '--yes'], 'before its end'],
    [
      ['replay', 'sale', '--step', 'pya', '--since', '1h', '--timeout', '0', '--yes'],
      'no process with handlers for pya',
    ],
  ])('explains the mistake in %s', async (args, message) => {
    const { code, stderr } = await cli(...args)
    expect([code, stderr]).toEqual([1, expect.stringContaining(message)])
  })
})

describe('after a service loses data', () => {
  it('an audit finds what it lost, and a replay repeats the recorded calls of the period', async () => {
    const markers = new Map()
    const replayed = []
    let isDown = false
    const mark = (state) => (call) => {
      if (isDown) throw new Error('It is down.')
      if (call.isReplay) replayed.push(`${call.key} ${call.step} ${state} ${call.result}`)
      markers.set(`${call.key} ${call.step}`, state)
      return 'H'
    }
    const { run, sagas, calls } = await controller(ledger, {
      hold: mark('done'),
      pay: mark('done'),
      'undo hold': mark('compensated'),
      'undo pay': mark('compensated'),
      ship: (call) => (call.key === 'live' ? forever() : refuseIfBad(call)),
    })
    await run('early', order)
    const early = Date.now()
    await expect.poll(() => Date.now()).toBeGreaterThan(early)
    const from = new Date()
    for (const key of ['good', 'bad']) await run(key, order)
    await run.start('live', order)
    await expect.poll(() => calls.filter((call) => call === 'ship')).toHaveLength(4)

    const inspect = async ({ key, step }) => markers.get(`${key} ${step}`)
    const audit = (more = {}) => sagas.audit(ledger, { from, inspect: { hold: inspect, pay: inspect }, ...more })
    expect(await audit()).toEqual({ isHealthy: true, sagas: 3, lost: [], broken: [] })
    markers.set('bad pay', 'done').delete('good hold')
    markers.delete('live pay')
    expect((await audit()).lost.toSorted((a, b) => a.key.localeCompare(b.key))).toEqual([
      { key: 'bad', step: 'pay', recorded: 'compensated', found: 'done' },
      { key: 'good', step: 'hold', recorded: 'done', found: undefined },
      { key: 'live', step: 'pay', recorded: 'done', found: undefined },
    ])

    isDown = true
    await expect(sagas.replay(ledger, { steps: ['pay'], from })).rejects.toThrow(
      'Repeating "pay" for "good" failed: It is down.',
    )
    isDown = false
    const report = await json('replay', 'ledger', '--step', 'hold,pay', '--since', from.toISOString(), '--yes')
    expect(report).toMatchObject({ sagas: 3, calls: 6 })
    expect(['good', 'bad'].map((key) => replayed.filter((call) => call.startsWith(key)))).toEqual([
      ['good hold done H', 'good pay done undefined'],
      ['bad pay compensated undefined', 'bad hold compensated H'],
    ])
    const invariants = {
      sold: ({ status, input, results }) => status === 'completed' && input.id === order.id && results.hold === 'H',
    }
    expect(await audit({ invariants, totals: { fine: () => true, off: async () => false } })).toMatchObject({
      isHealthy: false,
      lost: [],
      broken: [{ name: 'sold', key: 'bad' }, { name: 'off' }],
    })
  })
})
