/** Each release line that can be started, with the Java versions that it runs on, the preferred one first. */
export const RELEASES = {
  '5.0': { exact: '5.0.9', java: [17, 11] },
  '4.1': { exact: '4.1.10', java: [11] },
} as const

export type ServerVersion = keyof typeof RELEASES

export const SERVER_VERSIONS = Object.keys(RELEASES) as readonly ServerVersion[]
