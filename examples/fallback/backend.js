// The unreliable party. It knows nothing of the cache.
import { createServer } from 'node:http'

const products = new Map([
  ['/tea', { name: 'Green tea', cents: 450, tags: ['drink'] }],
  ['/cup', { name: 'Cup', cents: 900, tags: [] }],
])

const server = createServer((request, response) => {
  const product = products.get(request.url)
  response.writeHead(product ? 200 : 404).end(JSON.stringify(product))
})
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`))
