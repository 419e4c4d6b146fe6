import { expect, it } from 'vitest';
import { orderSite } from '../order/order-site.js';
import { untilTestEnds } from '../rig/process.js';
import { TcpProxy } from '../services/proxy.js';
import { findRedis, startRedis } from '../services/redis.js';

it.skipIf(!findRedis())('a serial attempt does not start if its claim took the lease to arrive', async () => {
  const redis = await startRedis(untilTestEnds);
  const link = await TcpProxy.open(untilTestEnds, redis.port);
  const site = await orderSite({ store: `redis://127.0.0.1:${link.port}` });
  const [gateway] = await Promise.all([site.serve('--workers', '0', '--store', redis.url), site.work('--lease', '1s')]);

  link.delayMs = 800;
  const id = await gateway.submit('serial', { key: 'k', label: 'done' });
  await expect.poll(() => gateway.attempts(id)).toContainEqual(expect.objectContaining({ attempt: 2 }));
  expect(site.starts([id])).toEqual([]);

  link.delayMs = 0;
  expect((await gateway.result(id)).body).toBe('done');
});
