import { afterAll, beforeAll, expect, test } from 'vitest';
import { fileScope } from '../rig/deployment.js';
import { orderSite } from './order-site.js';

const { defer, cleanUp } = fileScope();
let site;
let api;
beforeAll(async () => {
  site = await orderSite({ defer });
  api = await site.serve();
});
afterAll(cleanUp);

test('behind a rate limit there is no eta, and Retry-After counts the rate', async () => {
  await api.run('hourly');
  const [next, later] = [await api.post('/v1/tasks/hourly'), await api.post('/v1/tasks/hourly')];
  expect([next.body.eta, later.body.eta, later.headers.get('retry-after')]).toEqual([undefined, undefined, '30']);
  expect((await api.operation(next.body.id)).eta).toBeUndefined();
});

test('behind a key there is an eta only while the key moves', async () => {
  await api.run('strict', { key: 'other' });
  const gate = site.newLatch();
  const head = await api.submit('strict', { key: 'k', gate: gate.path, throws: 1 });
  const id = await api.submit('strict', { key: 'k' });
  expect(await api.operation(id)).toMatchObject({ waitsFor: 'stream', eta: expect.any(String) });
  gate.open();
  await api.ended(head);
  const blocked = await api.operation(id);
  expect([blocked.waitsFor, blocked.eta]).toEqual(['stream', undefined]);
});

test('a paused task has no eta', async () => {
  await api.run('single');
  await api.post('/v1/tasks/single/pause');
  const { body } = await api.post('/v1/tasks/single');
  expect([body.status, body.eta, (await api.operation(body.id)).eta]).toEqual(['queued', undefined, undefined]);
});

test('a failed identity runs again in the stream that its new submit names, and frees the old one', async () => {
  const shown = async (key) =>
    (await api.get(`/v1/streams/moving/${key}`)).body.outcomes.map((each) => [each.id, each.status]);
  const id = await api.submit('moving', { label: 'a', key: 'old', throws: 1 });
  const behind = await api.submit('moving', { label: 'b', key: 'old' });
  await api.ended(id);
  expect((await api.run('moving', { label: 'a', key: 'new' })).body).toBe('a');
  await api.ended(behind);
  expect(await shown('new')).toEqual([[id, 'succeeded']]);
  expect(await shown('old')).toEqual([
    [id, 'failed'],
    [behind, 'succeeded'],
  ]);
});
