// npx and npm pass on the signal that the terminal has already sent us, so one Ctrl-C can arrive twice.
const SAME_KEYPRESS_MS = 1000

/** Aborts on Ctrl-C or a request to terminate, so that work can end in good order. A second one ends the process. */
export function interruption(onFirst?: () => void): AbortSignal {
  const controller = new AbortController()
  let firstAt = 0
  const interrupt = (): void => {
    if (!controller.signal.aborted) {
      firstAt = Date.now()
      onFirst?.()
      controller.abort()
    } else if (Date.now() - firstAt > SAME_KEYPRESS_MS) process.exit(1)
  }
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, interrupt)
  return controller.signal
}
