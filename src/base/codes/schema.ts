/** Errors of files, rules and plans: each code with what it means and what to do. */
export const schemaCodes = {} as const
