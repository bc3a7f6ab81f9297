/** Errors of the fallback cache: each code with what it means and what to do. */
export const fallbackCodes = {} as const
