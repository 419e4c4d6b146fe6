import { expect, test } from 'vitest';
import { began, logged, newGate, unruly } from './probes.js';

test.each(['SIGTERM', 'SIGINT'] as const)(
  '%s to the whole group lets attempts finish, and starts no more',
  async (signal) => {
    const site = await unruly();
    const [server, worker] = await Promise.all([site.serve('--workers', '0'), site.work()]);
    const { gate, open } = newGate();
    const id = await server.submit('waits', { gate });
    process.kill(await began(worker, id), signal);
    worker.signal(signal);
    await worker.printed(/Stopping/);
    const late = await server.submit('echo');
    open();
    expect((await worker.closed).code).toBe(0);
    expect((await server.result(id)).body).toEqual({ attempt: 1 });
    expect((await server.operation(late)).status).toBe('queued');
  },
);

test('a caller gets the result of an attempt that ends during the shutdown', async () => {
  const server = await (await unruly()).serve();
  const { gate, open } = newGate();
  const answer = server.run('waits', { gate });
  await server.printed(/began/);
  server.signal('SIGTERM');
  await server.printed(/Stopping/);
  open();
  expect((await answer).body).toEqual({ attempt: 1 });
  expect((await server.closed).code).toBe(0);
});

test('what outlasts the grace is handed back at no cost, even from a blocked process', async () => {
  const site = await unruly();
  const first = await site.serve('--grace', '100ms', '--lease', '10m');
  const { gate, open } = newGate();
  const noRetries = await first.submit('waits', { gate });
  await began(first, noRetries);
  const blocked = await first.submit('blocks', { gate });
  await began(first, blocked);
  expect((await first.stop()).code).toBe(0);

  open();
  const second = await site.serve();
  for (const id of [noRetries, blocked]) expect((await second.result(id)).body).toEqual({ attempt: 2 });
});

test('a second signal ends the grace', async () => {
  const site = await unruly();
  const [server, worker] = await Promise.all([site.serve('--workers', '0'), site.work('--grace', '10m')]);
  const id = await server.submit('waits', newGate());
  await began(worker, id);
  // Signals that come together count as one, so it is repeated until it is heard.
  await expect
    .poll(() => {
      worker.signal('SIGTERM');
      return worker.output.stdout;
    })
    .toContain('aborted');
  expect((await logged(worker, 'aborted', id)).reason).toMatch(/shutting down/);
  await worker.printed(/Stopped/);
  expect((await server.operation(id)).status).toBe('queued');
});
