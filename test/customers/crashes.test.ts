/** What must hold across processes. It runs on every store. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { newGate } from '../rest/shared-server.js';
import { deployment } from '../rig/deployment.js';
import { KEYS, LINES, outcomesOf, TASKS } from './site.js';

test('a limit, a batch and a token all outlast the process that began them', async () => {
  const site = await deployment({ tasks: TASKS, env: KEYS });
  const plan = (plans) => writeFileSync(join(site.folder, 'plans.json'), JSON.stringify(plans));
  const starts = () => readFileSync(join(site.folder, 'starts.txt'), 'utf8').split('\n').filter(Boolean);
  plan({ acme: 2 });
  const first = await site.serve('--lease', '1s');
  const [held, batched] = [newGate(site), newGate(site)];
  const ids = [];
  for (let count = 0; count < 5; count++) ids.push(await first.as('ACME').submit('planned', { gate: held.gate }));
  await expect.poll(starts).toHaveLength(2);
  expect(await first.as('ACME').operation(ids[3])).toMatchObject({ waitsFor: 'tenant_limit', ahead: 1 });
  const free = (await first.as('GLOBEX').run('planned')).headers.get('raincheck-operation');
  const lines = Array.from({ length: 2100 }, (_, n) => JSON.stringify({ n, gate: n === 5 ? batched.gate : undefined }));
  const batch = (await first.as('ACME').send('/v1/tasks/square/batch', lines.join('\n'), LINES)).body.id;
  const tokens = [];
  for (const [key, operation] of [
    ['ACME', batch],
    ['GLOBEX', free],
    ['ROOT', free],
  ])
    tokens.push((await first.as(key).post('/v1/tokens', { operation })).body.token);
  await expect.poll(async () => (await first.as('ACME').operation(batch)).progress?.done).toBeGreaterThan(0);
  await first.stop('SIGKILL');

  // Globex's key has been withdrawn.
  const other = await deployment({
    tasks: TASKS,
    store: site.store,
    env: { RAINCHECK_NAMESPACE: site.namespace, RAINCHECK_FILES: site.files, RAINCHECK_KEYS: 'acme:ACME' },
  });
  const [second] = await Promise.all([other.serve('--workers', '0'), site.work()]);
  expect([(await second.as(tokens[1]).result(free)).status, (await second.as(tokens[2]).result(free)).status]).toEqual([
    401, 401,
  ]);
  await expect.poll(starts).toHaveLength(5);
  expect(new Set(starts())).toEqual(new Set([ids[0], ids[1], free]));

  batched.open();
  const outcomes = await outcomesOf(second.as(tokens[0]), batch);
  expect(outcomes.lines.map(({ index, result }) => [index, result])).toEqual(lines.map((_, n) => [n, n * n]));
});

test('a new plan applies to what is queued already', async () => {
  const site = await deployment({ tasks: TASKS, env: KEYS });
  const plan = (text) => writeFileSync(join(site.folder, 'plans.json'), text);
  plan('{"acme":1}');
  const acme = (await site.serve()).as('ACME');
  const [first, rest] = [newGate(site), newGate(site)];
  for (const { gate } of [first, rest, rest, rest]) await acme.submit('planned', { gate });
  plan('{"acme":"many"}');
  expect((await acme.post('/v1/tasks/planned')).status).toBe(503);
  plan('{}');
  first.open();
  await expect.poll(async () => (await acme.get('/v1/operations?status=running')).body.operations).toHaveLength(3);
});
