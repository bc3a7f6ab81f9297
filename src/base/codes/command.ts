/** Errors of the command line, the config and the local server: each code with what it means and what to do. */
export const commandCodes = {
  'invalid-duration':
    'A duration is a number and a unit (`ms`, `s`, `m`, `h` or `d`), such as `500ms` or `30d`. In code, a bare number counts milliseconds.',
} as const
