import { expect, test } from 'vitest';
import { began, codesOf, isRunning, logged, newGate, unruly } from './probes.js';

/** A process's first log line is slow, and must not use up these short timeouts. */
async function warmServer() {
  const server = await (await unruly()).serve();
  await server.run('talks');
  return server;
}

test('a handler that heeds its signal times out, and what it returns afterwards is no result', async () => {
  const server = await warmServer();
  const id = await server.submit('cooperative', newGate());
  expect((await server.ended(id)).error).toMatchObject({ code: 'timeout', message: expect.stringContaining('300ms') });
  expect((await logged(server, 'aborted', id)).reason).toMatch(/timeout/);
  expect((await server.run('half-done')).body.error.code).toBe('timeout');
});

test('a spinning handler with no neighbour is killed at its first attempt', async () => {
  const server = await warmServer();
  const id = await server.submit('spins');
  const pid = await began(server, id);
  await server.ended(id);
  expect(codesOf(await server.attempts(id))).toEqual(['timeout']);
  expect(isRunning(pid)).toBe(false);
});

test.each(['deaf', 'spins'])('a handler that will not stop (%s) is killed, at no cost to a neighbour', async (task) => {
  const server = await warmServer();
  const { gate, open } = newGate();
  const neighbour = await server.submit('waits', { gate });
  const pid = await began(server, neighbour);
  expect((await server.run(task)).body.error.code).toBe('timeout');
  expect(isRunning(pid)).toBe(false);
  open();
  expect((await server.result(neighbour)).body).toEqual({ attempt: 2 });
});

test("a neighbour whose own time ran out in a spinning handler's process is not charged", async () => {
  const server = await warmServer();
  await began(server, await server.submit('spins'));
  expect((await server.run('brief')).body).toBe('done');
});

test('the kill of a handler that will not stop waits for a neighbour that ends soon', async () => {
  const server = await warmServer();
  const { gate, open } = newGate();
  const neighbour = await server.submit('waits', { gate });
  const pid = await began(server, neighbour);
  const deaf = await server.submit('deaf');
  await server.printed(/did not stop at its timeout/);
  open();
  expect((await server.result(neighbour)).body).toEqual({ attempt: 1 });
  expect((await server.ended(deaf)).error.code).toBe('timeout');
  expect(isRunning(pid)).toBe(false);
});

test('the wait for a process uses none of the timeout', async () => {
  const server = await (await unruly({ env: { SLOW_START_MS: '1000', AT_MOST_ONCE: 'yes' } })).serve();
  await server.run('once');
  expect(await server.ended(await server.submit('brief-once'))).toMatchObject({ status: 'succeeded', attempt: 1 });
});

test.each([
  ['before', 'at once'],
  ['after', 'after an await'],
  ['after', 'in a program'],
])('a task that starts %s one that blocks (%s) is not charged, and each runs once', async (order, how) => {
  const server = await warmServer();
  const ids = [];
  for (const task of order === 'before' ? ['naps', 'computes'] : ['computes', 'naps']) {
    ids.push(await server.submit(task, { how }));
    if (ids.length === 1) await began(server, ids[0]);
  }
  for (const id of ids) expect(await server.ended(id)).toMatchObject({ status: 'succeeded', attempt: 1 });
  const [first, second] = await Promise.all(ids.map((id) => began(server, id)));
  expect(second).toBe(first);

  // From then on, the two are kept apart.
  expect(await began(server, await server.submit('naps'))).not.toBe(first);
  expect(await began(server, await server.submit('computes', { how }))).toBe(first);
});

test.each([25, 80])('a neighbour that computes in slices of %i ms is not charged to a task', async (sliceMs) => {
  const server = await warmServer();
  const ids = await Promise.all([server.submit('yields', { sliceMs }), server.submit('steps')]);
  for (const id of ids) expect(await server.ended(id)).toMatchObject({ status: 'succeeded', attempt: 1 });
});

test('a handler that blocks past its own timeout after an await is killed, though a neighbour is waiting', async () => {
  const server = await warmServer();
  await began(server, await server.submit('waits', newGate()));
  expect((await server.run('spins-later')).body.error.code).toBe('timeout');
});
