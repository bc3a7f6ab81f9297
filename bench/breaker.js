import assert from 'node:assert/strict'
import * as cockatiel from 'cockatiel'
import Opossum from 'opossum'
import { Breaker } from '../dist/fallback/index.js'
import { measure } from './support/measure.js'
import { report } from './support/report.js'

const ANSWER = 42
const HOUR = 3_600_000
const healthy = async () => ANSWER
const broken = () => Promise.reject(new Error('down'))
const stored = () => ANSWER
const refused = () => ANSWER

async function compare(title, calls) {
  const repeated = (call) => async (count) => {
    let sum = 0
    for (let done = 0; done < count; done++) sum += await call()
    return sum
  }
  const all = { ...calls, 'bare await': healthy }
  const contenders = Object.fromEntries(Object.entries(all).map(([name, call]) => [name, repeated(call)]))
  const times = await measure(contenders, { check: (sum, count, name) => assert.equal(sum, count * ANSWER, name) })
  report(title, times, { target: 2, floors: ['bare await'] })
}

// Each peer is set up at its cheapest: no percentiles for opossum, no abort on return for cockatiel.
const newOpossum = (timeout) => new Opossum(healthy, { timeout, resetTimeout: HOUR, rollingPercentilesEnabled: false })
const newCockatiel = () =>
  cockatiel.circuitBreaker(cockatiel.handleAll, { halfOpenAfter: HOUR, breaker: new cockatiel.ConsecutiveBreaker(1) })

{
  const [ours, opossum, policy] = [new Breaker({ timeout: false }), newOpossum(false), newCockatiel()]
  await compare('Breaker, closed', {
    cqlform: () => ours.call(healthy),
    opossum: () => opossum.fire(),
    cockatiel: () => policy.execute(healthy),
  })
  opossum.shutdown()
}

{
  const timeout = cockatiel.timeout(10_000, { strategy: cockatiel.TimeoutStrategy.Aggressive, abortOnReturn: false })
  const [ours, opossum, policy] = [
    new Breaker({ timeout: '10s' }),
    newOpossum(10_000),
    cockatiel.wrap(newCockatiel(), timeout),
  ]
  await compare('Breaker, closed, with a timeout', {
    cqlform: () => ours.call(healthy),
    opossum: () => opossum.fire(),
    cockatiel: () => policy.execute(healthy),
  })
  opossum.shutdown()
}

{
  const [ours, opossum, policy] = [new Breaker({ failures: 1, openFor: HOUR }), newOpossum(false), newCockatiel()]
  await Promise.allSettled([ours.call(broken), policy.execute(broken)])
  opossum.open()
  const unreachable = () => 0
  await compare('Breaker, open, refusing', {
    cqlform: () => ours.call(unreachable).catch(refused),
    opossum: () => opossum.fire().then(unreachable, refused),
    cockatiel: () => policy.execute(unreachable).catch(refused),
  })
  opossum.fallback(stored)
  const withFallback = cockatiel.wrap(cockatiel.fallback(cockatiel.handleAll, stored), policy)
  await compare('Breaker, open, answering from a fallback', {
    cqlform: () => ours.call(unreachable, { fallback: stored }),
    opossum: () => opossum.fire(),
    cockatiel: () => withFallback.execute(unreachable),
  })
  assert(ours.state === 'open' && opossum.opened && policy.state === cockatiel.CircuitState.Open)
  opossum.shutdown()
}
