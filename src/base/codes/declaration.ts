/** Errors of codecs and schema modules: each code with what it means and what to do. */
export const declarationCodes = {} as const
