/**
 * Lets many callers share runs of `task`, one at a time. Each gets a run that began after it asked, so the answer is
 * never older than the question.
 */
export function sharedRun<Result>(task: () => Promise<Result>): () => Promise<Result> {
  let previous: Promise<unknown> = Promise.resolve()
  let next: Promise<Result> | undefined
  const start = (): Promise<Result> => {
    next = undefined
    return task()
  }
  return () => {
    if (!next) previous = next = previous.then(start, start)
    return next
  }
}
