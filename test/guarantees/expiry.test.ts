import { afterAll, beforeAll, expect, test } from 'vitest';
import { fileScope, type Server } from '../rig/deployment.js';
import { codesOf } from '../worker/probes.js';
import { guaranteeSite, newSender, type Site } from './guarantee-site.js';

const { defer, cleanUp } = fileScope();
let site: Site;
let server: Server;

beforeAll(async () => {
  site = await guaranteeSite({ defer });
  server = await site.serve('--only', 'prompt,slow,fleeting,forgetful');
  // No deadline below should have to cover the start of a handler process.
  await server.run('forgetful');
});
afterAll(cleanUp);

const EXPIRED = { status: 'failed', attempt: 0, error: { code: 'expired' } };
const lifeOf = ({ createdAt, finishedAt }) => Date.parse(finishedAt) - Date.parse(createdAt);
const statusOf = async (id: string) => (await server.get(`/v1/operations/${id}`)).status;

test('what no worker starts in time is a dead letter with no attempts, and a retry gives it the time again', async () => {
  const id = await server.submit('unstaffed');
  const first = await server.ended(id);
  expect(first).toMatchObject(EXPIRED);
  expect(await server.attempts(id)).toEqual([]);
  expect((await server.get('/v1/operations?code=expired')).body.operations).toContainEqual(first);

  expect((await server.post(`/v1/operations/${id}/retry`)).body.status).toBe('queued');
  const second = await server.ended(id);
  expect(second).toMatchObject(EXPIRED);
  expect(lifeOf(second) - lifeOf(first)).toBeGreaterThanOrEqual(200);
});

test('startWithin counts from the end of a delay', async () => {
  const operation = await server.ended(await server.submit('unstaffed', {}, { 'raincheck-delay': '600ms' }));
  expect(operation).toMatchObject(EXPIRED);
  expect(lifeOf(operation)).toBeGreaterThanOrEqual(800);
});

test('an operation expires while its sender holds it, and its number stays used', async () => {
  const number = newSender();
  const id = await server.submit('unstaffed', {}, number(2));
  expect(await server.ended(id)).toMatchObject(EXPIRED);
  await server.submit('unstaffed', {}, number(1));
  expect(await server.submit('unstaffed', {}, number(2))).toBe(id);
});

test('startWithin spares what has started, through its retries, and fails what waited behind it', async () => {
  const gate = site.newLatch();
  const ahead = await server.submit('prompt', { gate: gate.path, cure: site.newLatch().path });
  await site.started(ahead);
  const behind = await server.submit('prompt');
  expect(await server.ended(behind)).toMatchObject(EXPIRED);
  gate.open();
  expect(await server.ended(ahead)).toMatchObject({ attempt: 2, error: { code: 'handler_error' } });
  expect(site.starts(behind)).toEqual([]);
});

test('a timeout is for one attempt, and each is in the history', async () => {
  const id = await server.submit('slow', { gate: site.newLatch().path });
  expect((await server.ended(id)).error.code).toBe('timeout');
  expect(codesOf(await server.attempts(id))).toEqual(['timeout', 'timeout']);
});

test('a dead letter outlasts keepFor, and goes only with keepFailedFor', async () => {
  const input = { cure: site.newLatch().path };
  const number = newSender();
  const kept = await server.ended(await server.submit('forgetful', input));
  const id = await server.submit('fleeting', input, number(1));
  await expect.poll(() => statusOf(id)).toBe(404);
  expect(await server.operation(kept.id)).toEqual(kept);
  expect(kept.keptUntil).toBeUndefined();
  expect((await server.post('/v1/tasks/fleeting', input, number(1))).body.code).toBe('already_processed');
});
