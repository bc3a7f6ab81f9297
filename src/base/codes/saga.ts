/** Errors of sagas: each code with what it means and what to do. */
export const sagaCodes = {} as const
