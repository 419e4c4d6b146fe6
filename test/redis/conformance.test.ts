import { afterAll, describe } from 'vitest';
import { describeStore } from '../../src/store/conformance/index.js';
import { openRedisStore } from '../../src/store/redis/index.js';
import { scope } from '../services/program.js';
import { findRedis, findRedis8, findValkey, startUnsyncedRedis } from '../services/redis.js';

const { defer, cleanUp } = scope();
afterAll(cleanUp);

for (const [name, program] of Object.entries({
  'Redis 7': findRedis(),
  'Redis 8': findRedis8(),
  Valkey: findValkey(),
})) {
  describe.skipIf(!program)(name, () => {
    let server: ReturnType<typeof startUnsyncedRedis>;
    describeStore('the Redis store', {
      async open(options) {
        server ??= startUnsyncedRedis(defer, program);
        return openRedisStore((await server).url, options);
      },
      shared: true,
    });
  });
}
