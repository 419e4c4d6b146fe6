import { writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { newGate } from '../rest/shared-server.js';
import { deployment } from '../rig/deployment.js';
import { untilTestEnds } from '../rig/process.js';
import { behindProxy } from '../services/proxy.js';
import { findRedis, startRedis } from '../services/redis.js';
import { FLOW_TASKS, flowApi } from './flow-api.js';

test.skipIf(!findRedis())('a step that ends while the store is out of reach keeps its value', async () => {
  const redis = await startRedis(untilTestEnds);
  const { url, link } = await behindProxy(untilTestEnds, redis.url);
  const api = flowApi(await (await deployment({ tasks: FLOW_TASKS, store: url })).serve());
  const { gate } = newGate(api);
  const id = await api.submit('stores-late', { gate });
  await api.noted(id, 'at gate');

  const { target } = link;
  link.target = undefined;
  await link.cut(0);
  writeFileSync(`${gate}1`, '');
  await api.noted(id, 'attempt 1');
  await api.printed(/The store is failing/);
  expect((await api.get(`/v1/operations/${id}`)).status).toBe(503);

  link.target = target;
  await api.printed(/The store is back/);
  expect(await api.ended(id)).toMatchObject({ status: 'succeeded', attempt: 1 });
  expect(await api.steps(id)).toMatchObject([{ name: 'work', value: 'attempt 1' }]);
  expect(api.notes(id)).toEqual(['at gate', 'attempt 1']);
});
