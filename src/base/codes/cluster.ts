/** Errors of connections and runs: each code with what it means and what to do. */
export const clusterCodes = {} as const
