/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1

/**
 * Runs `task` again and again, `intervalMs` after each run ends, without keeping the process alive. The task handles
 * its own errors. Returns the function that stops it.
 */
export function repeat(intervalMs: number, task: () => Promise<void>): () => void {
  let isStopped = false
  const run = (): void => void task().then(() => isStopped || timer.refresh())
  const timer = setTimeout(run, Math.min(intervalMs, LONGEST_TIMER_MS)).unref()
  return () => {
    isStopped = true
    clearTimeout(timer)
  }
}
