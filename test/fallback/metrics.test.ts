import { metrics } from '@opentelemetry/api'
import { MeterProvider, MetricReader } from '@opentelemetry/sdk-metrics'
import * as t from 'io-ts'
import { expect, it } from 'vitest'
import { cached } from '../../src/fallback/index.js'
import { freshKeyspace } from '../support/cassandra.js'
import { down, migrate, scripted, startCache } from './support.js'

class OnDemand extends MetricReader {
  override async onShutdown() {}
  override async onForceFlush() {}
}

it("reports to the application's OpenTelemetry", async () => {
  const reader = new OnDemand()
  metrics.setGlobalMeterProvider(new MeterProvider({ readers: [reader] }))
  const place = await freshKeyspace()
  const method = cached('motto', { args: [], result: t.string, ttl: '1d' })
  await migrate(place, method)
  const backend = scripted('up')
  const motto = await (await startCache(place)).wrap(method, backend, { breaker: { failures: 1, openFor: '1h' } })
  await motto()
  backend.next = down
  await motto()
  await motto()

  const [scope] = (await reader.collect()).resourceMetrics.scopeMetrics
  const points = scope?.metrics.flatMap(({ descriptor, dataPoints }) =>
    dataPoints.map(({ attributes, value }) => [
      [descriptor.name, attributes.method, attributes.event ?? attributes.state].filter(Boolean).join(' '),
      typeof value === 'number' ? value : value.count,
    ]),
  )
  expect(Object.fromEntries(points ?? [])).toMatchObject({
    'cqlform.fallback.events motto hit': 2,
    'cqlform.fallback.events motto failure': 1,
    'cqlform.fallback.events motto stored': 1,
    'cqlform.fallback.state motto open': 1,
    'cqlform.fallback.state motto closed': 0,
    'cqlform.fallback.ready motto': 1,
    'cqlform.fallback.pending_writes': 0,
    'cqlform.fallback.backend.duration motto': 1,
    'cqlform.fallback.hit.age motto': 2,
  })
})
