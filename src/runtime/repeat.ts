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
