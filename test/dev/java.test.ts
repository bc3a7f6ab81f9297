import { chmodSync } from 'node:fs'
import { join } from 'node:path'
import { afterEach, expect, test, vi } from 'vitest'
import { findJava } from '../../src/dev/java.js'
import { tempFolder } from '../support/shared.js'

// Keeps this machine's own JDKs out of the search.
vi.mock('node:fs/promises', () => ({ readdir: async () => [] }))

afterEach(() => void vi.unstubAllEnvs())

function machineWith(versions: Record<string, string>) {
  for (const name of ['PATH', 'JAVA_HOME', 'CQLFORM_JAVA11_HOME', 'CQLFORM_JAVA17_HOME']) vi.stubEnv(name, '')
  for (const [variable, version] of Object.entries(versions)) {
    const home = tempFolder({ 'bin/java': `#!/bin/sh\necho 'openjdk version "${version}"' >&2` })
    chmodSync(join(home, 'bin/java'), 0o755)
    vi.stubEnv(variable, variable === 'PATH' ? join(home, 'bin') : home)
  }
}

test('a Java of the wrong version is passed over for one that fits', async () => {
  machineWith({ JAVA_HOME: '21.0.2', PATH: '17.0.15' })
  expect(await findJava('5.0')).toBe('java')
})

test('with none that fits, it says what is there and what to install', async () => {
  machineWith({ JAVA_HOME: '1.8.0_402', PATH: '17.0.15' })
  await expect(findJava('4.1')).rejects.toThrow(/only Java 8 and 17. Install JDK 11 .*CQLFORM_JAVA11_HOME/)
  machineWith({})
  await expect(findJava('5.0')).rejects.toThrow('no Java was found. Install JDK 17')
})
