import { createServer, type Server } from 'node:net'

/** Listens on the address, or gives the reason why it cannot, such as `EADDRINUSE`. */
export function claimPort(host: string, port: number): Promise<Server | string> {
  return new Promise((resolve) => {
    const server = createServer((socket) => socket.destroy())
    server.once('error', (error: NodeJS.ErrnoException) => resolve(error.code ?? error.message))
    server.listen(port, host, () => resolve(server))
  })
}

/** Why a server could not listen there now, if there is a reason. */
export async function portProblem(host: string, port: number): Promise<string | undefined> {
  const claim = await claimPort(host, port)
  if (typeof claim === 'string') return claim
  await new Promise((resolve) => claim.close(resolve))
  return undefined
}
