import { defineConfig } from 'vitest/config'

const SLOW = 'test/**/*.slow.test.ts'

// `vitest run` is the quick suite, and `vitest run --mode slow` the long proofs.
export default defineConfig(({ mode }) => ({
  test: {
    include: [mode === 'slow' ? SLOW : 'test/**/*.test.ts'],
    exclude: mode === 'slow' ? [] : [SLOW],
    globalSetup: 'test/support/global-setup.ts',
    // Generous, since a first run downloads and starts servers, perhaps on a busy machine.
    testTimeout: mode === 'slow' ? 900_000 : 180_000,
    hookTimeout: 600_000,
    expect: { poll: { timeout: 60_000, interval: 100 } },
    // Each slow proof starts a cluster of its own.
    maxWorkers: mode === 'slow' ? 1 : 2,
  },
}))
