import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { deployment } from '../rig/deployment.js';
import { tempFolder } from '../rig/process.js';

const fileOf = (...tasks: string[]) => `import { task } from 'raincheck';\nexport default [${tasks.join()}];`;
const KEPT = "task({ name: 'kept', run: () => process.pid })";
const PLAIN = "task({ name: 'plain', retries: 0, run: () => 'ran' })";
const ONCE = "task({ name: 'once', guarantee: 'at-most-once', run: () => 'ran' })";
const WHOLE = fileOf(KEPT, PLAIN, ONCE);

async function replaceUnderServer(text: string) {
  const tasks = join(tempFolder(), 'tasks.ts');
  writeFileSync(tasks, WHOLE);
  const server = await (await deployment({ tasks })).serve();
  const pid = (await server.run('kept')).body;
  writeFileSync(tasks, text);
  // The spare, which has the old file, takes its place. The next spare finds the new file.
  process.kill(pid, 'SIGKILL');
  return { server, restore: () => writeFileSync(tasks, WHOLE) };
}

test('tasks that the file has lost stay in the queue, the worker says so, and they run once it is restored', async () => {
  const { server, restore } = await replaceUnderServer(fileOf(KEPT, PLAIN.replace('plain', 'renamed')));
  await server.printed(/no longer exports \\"plain\\", \\"once\\"/);
  const ids = [await server.submit('plain'), await server.submit('once')];
  expect((await server.run('kept')).status).toBe(200);
  for (const id of ids) expect(await server.operation(id)).toMatchObject({ status: 'queued', attempt: 0 });
  restore();
  for (const id of ids) expect(await server.ended(id)).toMatchObject({ status: 'succeeded', attempt: 1 });
});

test('while the file is broken, the worker takes only what its processes can run, and says why', async () => {
  const { server, restore } = await replaceUnderServer('export const = ;');
  await server.printed(/Unexpected token.*could not start/);
  const once = await server.submit('once');
  process.kill((await server.run('kept')).body, 'SIGKILL');
  await server.printed(/A handler process ended.*A handler process ended/s);
  const plain = await server.submit('plain');
  for (const id of [once, plain]) expect(await server.operation(id)).toMatchObject({ status: 'queued', attempt: 0 });
  restore();
  for (const id of [once, plain]) expect(await server.ended(id)).toMatchObject({ status: 'succeeded', attempt: 1 });
});
