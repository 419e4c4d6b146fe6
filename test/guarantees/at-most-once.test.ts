import { afterAll, beforeAll, expect, test } from 'vitest';
import { fileScope, type Server } from '../rig/deployment.js';
import { codesOf } from '../worker/probes.js';
import { guaranteeSite, type Site } from './guarantee-site.js';

const { defer, cleanUp } = fileScope();
let site: Site;
let server: Server;

beforeAll(async () => {
  site = await guaranteeSite({ defer });
  server = await site.serve();
});
afterAll(cleanUp);

const LOST = { status: 'failed', attempt: 1, error: { code: 'worker_lost' } };

test('a throw is not retried, and each retry by hand is one more start', async () => {
  const cure = site.newLatch();
  const id = await server.submit('once', { cure: cure.path });
  expect(await server.ended(id)).toMatchObject({ attempt: 1, error: { code: 'handler_error' } });
  await server.post(`/v1/operations/${id}/retry`);
  expect(await server.ended(id)).toMatchObject({ attempt: 2, status: 'failed' });
  cure.open();
  await server.post(`/v1/operations/${id}/retry`);
  expect((await server.result(id)).body).toEqual({ attempt: 3 });
  expect(site.starts(id)).toHaveLength(3);
});

test('an equal request shares a failure, and does not run it again', async () => {
  const cure = site.newLatch();
  const id = await server.submit('once-each', { site: 'failed', cure: cure.path });
  await server.ended(id);
  cure.open();
  const again = await server.run('once-each', { site: 'FAILED' });
  expect([again.status, again.headers.get('raincheck-operation')]).toEqual([424, id]);
  expect(site.starts(id)).toHaveLength(1);
});

test('an equal request does not run again what was canceled after it started', async () => {
  const id = await server.submit('once-each', { site: 'canceled', gate: site.newLatch().path });
  await site.started(id);
  await server.post(`/v1/operations/${id}/cancel`);
  expect((await server.run('once-each', { site: 'canceled' })).body.error.code).toBe('canceled');
  expect(site.starts(id)).toHaveLength(1);
});

test("another task's crash does not touch it, while an at-least-once neighbour runs again", async () => {
  const gate = site.newLatch();
  const id = await server.submit('once', { gate: gate.path });
  const neighbour = await server.submit('plain', { gate: gate.path });
  await site.started(id, neighbour);
  await server.ended(await server.submit('crasher', { crash: true }));
  gate.open();
  expect((await server.result(id)).body).toEqual({ attempt: 1 });
  expect((await server.result(neighbour)).body).toEqual({ attempt: 2 });
});

test('its own crash fails it', async () => {
  const id = await server.submit('once', { crash: true });
  expect(await server.ended(id)).toMatchObject(LOST);
  expect(site.starts(id)).toHaveLength(1);
});

test('what a worker had started is lost at a shutdown or a lapsed lease, and the next worker leaves it', async () => {
  const own = await guaranteeSite();
  const [gateway, stopping] = await Promise.all([
    own.serve('--workers', '0'),
    own.work('--grace', '0s', '--concurrency', '1'),
  ]);
  const gate = own.newLatch();
  const atShutdown = await gateway.submit('once', { gate: gate.path });
  await own.started(atShutdown);
  const atLapse = await gateway.submit('once', { gate: gate.path });
  await stopping.stop();
  expect(await gateway.operation(atShutdown)).toMatchObject(LOST);
  expect(await gateway.operation(atLapse)).toMatchObject({ status: 'queued', attempt: 0 });

  const dying = await own.work('--lease', '2s');
  await own.started(atLapse);
  await dying.stop('SIGKILL');
  gate.open();
  await own.work();
  expect(await gateway.ended(atLapse)).toMatchObject(LOST);

  await gateway.post(`/v1/operations/${atLapse}/retry`);
  expect((await gateway.result(atLapse)).body).toEqual({ attempt: 2 });
  expect(codesOf(await gateway.attempts(atLapse))).toEqual(['worker_lost', undefined]);
  expect(own.starts(atShutdown, atLapse)).toEqual([atShutdown, atLapse, atLapse]);
});
