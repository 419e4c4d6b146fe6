import { expect, test } from 'vitest';
import { began, codesOf, freeze, isRunning, logged, newGate, unruly } from './probes.js';

test('a handler that blocks far past its lease shows its progress, and runs once', async () => {
  const server = await (await unruly()).serve('--lease', '1s');
  const { gate, open } = newGate();
  const id = await server.submit('blocks', { gate });
  await expect
    .poll(async () => (await server.operation(id)).progress)
    .toEqual({ done: 1, total: 2, message: 'blocking' });
  const held = await server.get(`/v1/operations/${id}`, { prefer: 'wait=4' });
  expect(held.body).toMatchObject({ status: 'running', attempt: 1 });
  open();
  expect((await server.result(id)).body).toEqual({ attempt: 1 });
});

test('a killed worker takes even a blocked handler with it, and another takes over at the cost of a retry', async () => {
  const site = await unruly();
  const [server, first] = await Promise.all([site.serve('--workers', '0'), site.work('--lease', '2s')]);
  const { gate, open } = newGate();
  const noRetries = await server.submit('waits', { gate });
  await began(first, noRetries);
  const id = await server.submit('blocks', { gate });
  const pid = await began(first, id);

  await first.stop('SIGKILL');
  await expect.poll(() => isRunning(pid)).toBe(false);
  open();
  await site.work();
  expect((await server.result(id)).body).toEqual({ attempt: 2 });
  expect(codesOf(await server.attempts(id))).toEqual(['worker_lost', undefined]);
  expect((await server.ended(noRetries)).error.code).toBe('worker_lost');
});

test('a frozen worker that wakes can write nothing, and its handlers are told to stop', async () => {
  const site = await unruly();
  const [server, frozen] = await Promise.all([
    site.serve('--workers', '0'),
    site.work('--lease', '2s', '--workers', '2'),
  ]);
  const { gate, open } = newGate();
  const id = await server.submit('stale', { gate });
  await began(frozen, id);
  const other = await server.submit('waits-again', newGate());
  await began(frozen, other);

  await freeze(frozen, server, 'echo');
  const successor = await site.work();
  await began(successor, id, 2);
  await began(successor, other, 2);

  open();
  frozen.signal('SIGCONT');
  expect((await logged(frozen, 'aborted', other)).reason).toMatch(/lease/);
  expect((await frozen.stop()).code).toBe(0);
  const operation = await server.operation(id);
  expect([operation.status, operation.attempt, operation.progress]).toEqual(['running', 2, undefined]);
  open('-2');
  expect((await server.result(id)).body).toEqual({ attempt: 2 });
});
