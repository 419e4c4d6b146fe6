import { expect, test } from 'vitest';
import { began, codesOf, newGate, times, unruly } from './probes.js';

test.each([
  ['exit', /exited with code 0/],
  ['signal', /SIGKILL/],
  ['memory', /out of memory/],
  ['exception', /from a callback/],
  ['rejection', /from nowhere/],
])('work that kills its process (%s) ends as worker_lost, and bystanders lose nothing', async (how, cause) => {
  const server = await (await unruly({ env: { NODE_OPTIONS: '--max-old-space-size=128' } })).serve();
  const { gate, open } = newGate();
  const bystanders = await times(2, () => server.submit('waits', { gate }));
  for (const id of bystanders) await began(server, id);

  const id = await server.submit('poison', { how });
  expect((await server.ended(id)).error.code).toBe('worker_lost');
  const attempts = await server.attempts(id);
  // Those in a shared process are free: two after a SIGKILL, or else one. Then come its first try and its one retry.
  const free = how === 'signal' ? 2 : 1;
  expect(codesOf(attempts)).toEqual(Array(free + 2).fill('worker_lost'));
  expect(JSON.stringify(attempts.at(-1))).toMatch(cause);

  open();
  for (const bystander of bystanders) expect((await server.result(bystander)).body).toEqual({ attempt: free + 1 });
  expect((await server.run('echo', 1)).body).toBe(1);
});

test.each(['exit', 'rejection', 'signal'])(
  'a task that ended its process (%s) is kept apart from then on',
  async (how) => {
    const server = await (await unruly()).serve();
    await server.run('poison', { how });
    const { gate, open } = newGate();
    const bystander = await server.submit('waits', { gate });
    await began(server, bystander);
    expect((await server.run('poison', { how })).body.error.code).toBe('worker_lost');
    open();
    expect((await server.result(bystander)).body).toEqual({ attempt: 1 });
    await server.printed(/poison\\" ended its process, so it gets handler processes of its own/);
  },
);

test('after a handler process crashes, each of its operations runs again in a process that no other has used', async () => {
  const server = await (await unruly()).serve();
  const ids = await times(6, () => server.submit('litters'));
  const [pid] = await Promise.all(ids.map((id) => began(server, id)));
  process.kill(pid, 'SIGHUP');
  for (const id of ids) expect(await server.ended(id)).toMatchObject({ status: 'succeeded', attempt: 2 });
  expect(new Set(await Promise.all(ids.map((id) => began(server, id, 2)))).size).toBe(6);
});

test('after a busy handler process is killed, its operations all run again in the one that replaces it', async () => {
  const server = await (await unruly()).serve();
  const { gate, open } = newGate();
  const ids = await times(16, () => server.submit('waits', { gate }));
  const [pid] = await Promise.all(ids.map((id) => began(server, id)));
  process.kill(pid, 'SIGKILL');
  expect(new Set(await Promise.all(ids.map((id) => began(server, id, 2)))).size).toBe(1);
  open();
  for (const id of ids) expect((await server.result(id)).body).toEqual({ attempt: 2 });
});
