/**
 * Runs `task` again and again, `intervalMs` after each run ends, without keeping the process alive. The task handles
 * its own errors. Returns the function that stops it.
 */
export function repeat(intervalMs: number, task: () => Promise<void>): () => void {
  let isStopped = false
  const timer = setTimeout(() => void task().then(() => isStopped || timer.refresh()), intervalMs).unref()
  return () => {
    isStopped = true
    clearTimeout(timer)
  }
}

/** Settles as `work` does, or with what `otherwise` returns or throws once the time is up. The work goes on. */
export function within<Result>(milliseconds: number, work: Promise<Result>, otherwise: () => Result): Promise<Result> {
  let timer: NodeJS.Timeout
  const late = new Promise((resolve) => {
    timer = setTimeout(resolve, milliseconds)
  })
  return Promise.race([work, late.then(otherwise)]).finally(() => clearTimeout(timer))
}
