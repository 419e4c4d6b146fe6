import { expect, test } from 'vitest';
import { began, logged, logOf, newGate, times, unruly } from './probes.js';

test('several workers share a store, and each operation runs once', async () => {
  const site = await unruly();
  const [server, workers] = await Promise.all([
    site.serve('--workers', '0'),
    times(3, () => site.work('--concurrency', '2')),
  ]);
  const { gate, open } = newGate();
  const ids = await times(60, () => server.submit('waits', { gate }));
  const begunBy = (worker) => logOf(worker).flatMap(({ msg, id }) => (msg === 'began' ? [id] : []));
  await expect.poll(() => workers.map((worker) => begunBy(worker).length)).toEqual([2, 2, 2]);
  open();
  for (const id of ids) expect((await server.result(id)).body).toEqual({ attempt: 1 });
  await expect.poll(() => workers.flatMap(begunBy).sort()).toEqual(ids.sort());
});

test('every 202 survives a kill of the gateway in the middle of a burst', async () => {
  const site = await unruly();
  const gateway = await site.serve('--workers', '0');
  const accepted = new Map();
  await times(16, async (caller) => {
    for (let n = caller; n < 2000; n += 16) {
      const answer = await gateway.post('/v1/tasks/echo', n).catch(() => undefined);
      if (!answer) return;
      if (answer.status === 202) accepted.set(answer.body.id, n);
      if (accepted.size === 150) gateway.signal('SIGKILL');
    }
  });
  expect((await gateway.closed).code).toBeNull();
  const server = await site.serve();
  for (const [id, n] of accepted) expect((await server.result(id)).body).toBe(n);
});

test('a cancel reaches ctx.signal in another process, and frees the slot', async () => {
  const site = await unruly();
  const [server, worker] = await Promise.all([site.serve('--workers', '0'), site.work('--concurrency', '1')]);
  const id = await server.submit('waits-again', newGate());
  await began(worker, id);
  await server.post(`/v1/operations/${id}/cancel`);
  expect((await logged(worker, 'aborted', id)).reason).toMatch(/canceled/);
  expect((await server.run('echo', 1)).body).toBe(1);
  expect(await server.operation(id)).toMatchObject({ status: 'canceled', attempt: 1 });
});

test('--only leaves the other tasks to other workers', async () => {
  const site = await unruly();
  const server = await site.serve('--only', 'echo, refuses');
  const id = await server.submit('checked', { n: 7 });
  expect((await server.run('echo', 1)).body).toBe(1);
  expect((await server.operation(id)).status).toBe('queued');
  await site.work('--only', 'checked');
  expect((await server.result(id)).body).toBe(7);
});

test('memory: runs work, and keeps nothing past its process', async () => {
  const site = await unruly();
  const first = await site.serve('--store', 'memory:');
  const id = await first.submit('flaky', { succeedOn: 2 });
  expect((await first.result(id)).body).toEqual({ attempt: 2 });
  expect((await first.stop()).code).toBe(0);
  const second = await site.serve('--store', 'memory:', '--workers', '0');
  expect((await second.get(`/v1/operations/${id}`)).status).toBe(404);
});
