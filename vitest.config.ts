import { defineConfig } from 'vitest/config';
import { findPostgres } from './test/services/postgres.js';
import { findRedis } from './test/services/redis.js';

/** These drive the built command line through `deployment()`, and so run on every store. */
const ON_EVERY_STORE = [
  'test/{rest,worker,guarantees,order,library,steps}/**/*.test.ts',
  'test/operating/stats.test.ts',
  'test/customers/crashes.test.ts',
];
/** These test rules that lie above the store, or whose part in it the conformance suite tests on each. */
const ONCE = [
  'test/worker/{start-up,tasks-files,replaced-file,logs,output,programs,timeouts,isolation}.test.ts',
  'test/worker/{poison,shutdown,hooks,sharing}.test.ts',
  'test/rest/{access,webhooks,files,keep-after-fetch}.test.ts',
  'test/guarantees/{expiry,at-most-once,senders}.test.ts',
  'test/order/streams.test.ts',
  'test/library/{mount,nested}.test.ts',
  'test/steps/{embedded,outage}.test.ts',
];

const onStore = (name: string) => ({
  extends: true as const,
  test: { name, include: ON_EVERY_STORE, exclude: ONCE, globalSetup: `test/services/${name}-suite.ts` },
});

export default defineConfig({
  plugins: [
    {
      name: 'sql-and-lua-as-text',
      transform: (text, file) => (/\.(sql|lua)$/.test(file) ? `export default ${JSON.stringify(text)};` : undefined),
    },
  ],
  test: {
    // Limits for a hung test, far above what any needs: no test measures speed.
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 30_000, interval: 25 } },
    maxWorkers: 3,
    projects: [
      { extends: true, test: { name: 'main', include: ['{src,test,examples,dashboard}/**/*.test.ts'] } },
      ...(findPostgres() ? [onStore('postgres')] : []),
      ...(findRedis() ? [onStore('redis')] : []),
    ],
  },
});
