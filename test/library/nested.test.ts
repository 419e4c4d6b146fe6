import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { createTestRaincheck } from '../../src/testing/index.js';
import { deployment, STORE_KIND } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { embedded } from './embedded.js';
import * as tasks from './nested-tasks.js';

const TASKS = join(ROOT, 'test/library/nested-tasks.ts');

test.each([
  ['its store', []],
  ['memory:', ['--store', 'memory:']],
])("a handler's createRaincheck uses the worker's settings, on %s", async (_, flags) => {
  const site = await deployment({ tasks: TASKS });
  const server = await site.serve('--max-body', '1kb', ...flags);
  for (const options of [undefined, {}]) {
    const { body } = await server.run('outer', { options });
    expect(body.result).toBe('heard');
    expect(await server.operation(body.id)).toMatchObject({ task: 'inner', status: 'succeeded' });
  }
  const removed = (await server.run('outer', { text: 'file', remove: true })).body;
  expect(removed.result.name).toBe('a.txt');
  expect((await server.get(`/v1/operations/${removed.id}`)).status).toBe(404);
  const given = await server.run('outer', { options: { maxBody: 10 }, text: 'more than ten bytes' });
  expect(given.body.refused).toMatch(/limit of 10\b/);
  expect(existsSync(join(site.folder, '.raincheck/raincheck.db'))).toBe(false);
});

test('under memory:, what needs a connection of its own is refused', async () => {
  const server = await (await deployment({ tasks: TASKS })).serve('--store', 'memory:');
  expect((await server.run('outer', { options: { namespace: 'other' } })).body.refused).toMatch(/memory: allows none/);
});

test.runIf(STORE_KIND === 'sqlite')("it submits within a handler's own transaction", async () => {
  const site = await deployment({ tasks: TASKS });
  const server = await site.serve();
  expect((await server.run('outer', { transaction: site.store.slice('sqlite:'.length) })).body.result).toBe('heard');
});

test("on the library's own loop, it uses the Raincheck that runs the handler", async () => {
  for (const { raincheck } of [await embedded(tasks), await embedded(tasks, { store: 'memory:' })]) {
    await raincheck.work();
    for (const options of [undefined, {}]) {
      const { id } = await raincheck.result((await raincheck.submit('outer', { options })).id);
      expect(await raincheck.get(id)).toMatchObject({ task: 'inner', status: 'succeeded' });
    }
  }
});

test('under raincheck/testing, it uses the store of the test', async ({ onTestFinished }) => {
  const raincheck = await createTestRaincheck({ tasks });
  onTestFinished(() => raincheck.close());
  await raincheck.submit('outer', {});
  await raincheck.start();
  await expect.poll(() => raincheck.list({ task: 'inner' })).toHaveLength(1);
});
