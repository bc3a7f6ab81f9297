/** Where HTTP clients keep a status: http-errors and most SDKs, axios and ky, got, the AWS SDK. */
interface HttpError {
  readonly name?: unknown
  readonly code?: unknown
  readonly cause?: unknown
  readonly status?: unknown
  readonly statusCode?: unknown
  readonly response?: { readonly status?: unknown; readonly statusCode?: unknown } | null
  readonly $metadata?: { readonly httpStatusCode?: unknown } | null
}

const DEEPEST_CAUSE = 8

/** The default rule: every error is an outage but an abort, and an HTTP 4xx other than 408 and 429. */
export function isOutage(error: unknown): boolean {
  if (isAbort(error)) return false
  const status = withCauses(error)
    .flatMap(({ status, statusCode, response, $metadata }) => [
      status,
      statusCode,
      response?.status,
      response?.statusCode,
      $metadata?.httpStatusCode,
    ])
    .map((candidate) => (typeof candidate === 'string' ? Number(candidate) : candidate))
    .find((candidate): candidate is number => typeof candidate === 'number' && candidate >= 100 && candidate < 600)
  return status === undefined || status < 400 || status >= 500 || status === 408 || status === 429
}

/** Node reports a signal that timed out as an AbortError too, but gives the timeout as its cause. */
export function isAbort(error: unknown): boolean {
  const chain = withCauses(error)
  return (
    chain.some(({ name, code }) => name === 'AbortError' || code === 'ERR_CANCELED') &&
    !chain.some(({ name, code }) => name === 'TimeoutError' || code === 'call-timeout')
  )
}

function withCauses(error: unknown): HttpError[] {
  const chain: HttpError[] = []
  for (let link = error; typeof link === 'object' && link && chain.length < DEEPEST_CAUSE; link = chain.at(-1)?.cause) {
    chain.push(link)
  }
  return chain
}
