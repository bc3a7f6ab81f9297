import type { Session } from '../cluster/session.js'
import type { Topology } from '../cluster/topology.js'
import type { ClusterSummary } from './results.js'

export function summarise({ routing }: Session, { name, version, nodes }: Topology): ClusterSummary {
  const datacenters = [...new Set(nodes.map(({ datacenter }) => datacenter))].sort()
  return {
    name,
    version,
    nodes: nodes.length,
    datacenters,
    contactPoint: routing.host(routing.preferredId)?.address ?? '',
  }
}
