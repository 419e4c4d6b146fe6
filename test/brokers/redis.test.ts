import { describe, expect, test } from 'vitest';
import { describeBroker } from '../../src/broker/conformance.js';
import { TASKS } from '../rig/deployment.js';
import { raincheck, untilTestEnds } from '../rig/process.js';
import { forSuite } from '../rig/suite.js';
import { findRedis, startRedis } from '../services/redis.js';
import { testBacklog, testOutage, testSharing } from './work-suite.js';

describe.skipIf(!findRedis())('Redis pub/sub', () => {
  const server = forSuite((defer) => startRedis(defer, { config: ['appendonly no'] }));
  describeBroker('conformance', { url: () => server.url, sharesWork: false, keeps: false });
  const backend = { url: () => server.url };
  testBacklog(backend);
  testSharing(backend);
  testOutage(backend, { kill: () => server.kill(), comeBackEmpty: () => server.restart() });

  test('a wrong password stops the start, and is not printed', async () => {
    const { port } = await startRedis(untilTestEnds, { config: ['requirepass right'] });
    const { code, stderr } = await raincheck(['work', TASKS, '--broker', `redis://:s3cret@127.0.0.1:${port}`]);
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringMatching(/Check the user and password/) });
    expect(stderr).not.toContain('s3cret');
  });
});
