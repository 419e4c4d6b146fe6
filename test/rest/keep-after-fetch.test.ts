import { once } from 'node:events';
import { expect, test } from 'vitest';
import { openRequest } from './raw-request.js';
import { endedId, newGate, sharedServer } from './shared-server.js';

const api = sharedServer(['--max-body', '40mb']);

async function isShortened(id: string) {
  const { keptUntil, finishedAt } = await api.operation(id);
  return Date.parse(keptUntil) - Date.parse(finishedAt) < 86_400_000;
}

/** Waits until a new fetch has been recorded, by which time any earlier fetch has been too. */
async function afterLaterDelivery() {
  const id = (await api.run('once')).headers.get('raincheck-operation') as string;
  await expect.poll(() => isShortened(id)).toBe(true);
}

test('a fetched result is deleted', async () => {
  const id = await api.submit('fleeting');
  expect((await api.result(id)).body).toBe('gone soon');
  await expect.poll(async () => (await api.result(id)).status).toBe(404);
});

test('the status and HEAD are no delivery, and a second fetch extends nothing', async () => {
  const id = await endedId(api, 'once');
  expect((await api.request('HEAD', `/v1/operations/${id}/result`)).status).toBe(200);
  await afterLaterDelivery();
  expect(await isShortened(id)).toBe(false);

  await api.result(id);
  await expect.poll(() => isShortened(id)).toBe(true);
  const { keptUntil } = await api.operation(id);
  await api.result(id);
  await afterLaterDelivery();
  expect((await api.operation(id)).keptUntil).toBe(keptUntil);
});

test.each(['destroy', 'resetAndDestroy'] as const)('a download cut by %s is no delivery', async (cut) => {
  // Far more than the kernel's buffers hold, since the server cannot see past those.
  const id = await endedId(api, 'once', { size: 30e6 });
  const socket = await openRequest(api.url, [`GET /v1/operations/${id}/result HTTP/1.1`, 'Host: localhost']);
  await once(socket, 'readable');
  await once(socket[cut](), 'close');
  await afterLaterDelivery();
  expect(await isShortened(id)).toBe(false);
});

test('a wait that was abandoned is no delivery', async () => {
  const { gate, open } = newGate(api);
  const id = await api.submit('once', { gate });
  const lines = [`GET /v1/operations/${id}/result HTTP/1.1`, 'Host: localhost', 'Prefer: wait=60'];
  const socket = await openRequest(api.url, lines);
  await api.operation(id);
  await once(socket.destroy(), 'close');
  await api.operation(id);
  open();
  await api.ended(id);
  await afterLaterDelivery();
  expect(await isShortened(id)).toBe(false);
});

test('an operation that two callers share is kept until both have fetched it', async () => {
  const id = await api.submit('cached', { key: 'a' });
  expect(await api.submit('cached', { key: 'a' })).toBe(id);
  expect((await api.result(id)).body).toBe('a');
  await afterLaterDelivery();
  expect(await isShortened(id)).toBe(false);
  expect((await api.result(id)).body).toBe('a');
  await expect.poll(async () => (await api.get(`/v1/operations/${id}`)).status).toBe(404);
});
