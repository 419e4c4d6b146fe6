import { afterAll, expect, test } from 'vitest';
import { sharedServer } from '../rest/shared-server.js';
import { fileScope } from '../rig/deployment.js';
import { codesOf } from '../worker/probes.js';
import { startService, TASKS } from './service.js';

const { defer, cleanUp } = fileScope();
afterAll(cleanUp);
const service = await startService({ defer });
const api = sharedServer(
  ['--upstream', service.url, '--upstream-retries', '1', '--callback-allow', '127.0.0.1'],
  { SERVICE_URL: service.url, RAINCHECK_WEBHOOK_SECRET: btoa('a secret that only this test has') },
  TASKS,
);
const HOUR_S = 3600;
const refuse = (status, wait) => (response) => response.writeHead(status, { 'retry-after': wait }).end('Later.');

/** By the server's own log, so that no test has to sit through it. */
async function expectWait(id: string, seconds: number) {
  const [, ms] = await api.printed(new RegExp(`${id}.*retryInMs\\D+(\\d+)`));
  expect(Number(ms) / 1000).toSatisfy((wait) => wait >= seconds && wait <= seconds * 1.2);
  expect(await api.operation(id)).toMatchObject({ status: 'queued', attempt: 1, waitsFor: 'delay' });
}

test('http() waits as long as it is asked, whatever its backoff', async () => {
  service.will((response) => (service.seen.length === 1 ? refuse(429, 1)(response) : response.end('7')));
  const id = await api.submit('call');
  expect((await api.result(id)).body).toBe(7);
  const [first, second] = await api.attempts(id);
  expect(Date.parse(second.startedAt) - Date.parse(first.startedAt)).toBeGreaterThanOrEqual(1000);
});

test("a date is by the service's clock", async () => {
  const headers = { date: 'Mon, 01 Jan 2001 10:00:00 GMT', 'retry-after': 'Mon, 01 Jan 2001 12:00:00 GMT' };
  service.will((response) => response.writeHead(503, headers).end());
  await expectWait(await api.submit('call'), 2 * HOUR_S);
});

test('the wait holds though the body of the refusal runs into the timeout', async () => {
  service.will((response) => response.writeHead(429, { 'retry-after': HOUR_S }).write('La'));
  await expectWait(await api.submit('call-timed-twice'), HOUR_S);
});

test('a wait of over a day is not cut short, but fails the operation', async () => {
  service.will(refuse(429, 25 * HOUR_S));
  const { attempt, error } = await api.ended(await api.submit('call'));
  expect([attempt, error.message]).toEqual([1, expect.stringMatching(/answered 429.*Retry-After was over/)]);
});

test('a webhook waits', async () => {
  service.will(refuse(503, HOUR_S));
  await api.submit('words', {}, { 'raincheck-callback': service.url });
  await expect.poll(() => service.seen).toHaveLength(1);
  await expectWait(service.seen[0].headers['webhook-id'] as string, HOUR_S);
});

test.each([
  ['POST', 429],
  ['PUT', 503],
])('an upstream %s that is answered %i waits', async (method, status) => {
  service.will(refuse(status, HOUR_S));
  await expectWait((await api.request(method, '/async/x', {}, 'body')).body.id, HOUR_S);
});

test.each([
  ['a POST may have been acted on', 503, '1', [undefined]],
  ['the wait is over a day', 429, `${25 * HOUR_S}`, [undefined]],
  ['it names no wait', 429, 'soon', [undefined]],
  ['the retries are used up', 429, '0', ['upstream_busy', undefined]],
])("the upstream's refusal is the result when %s", async (_, status, wait, codes) => {
  service.will(refuse(status, wait));
  const { headers, ...answer } = await api.post('/async/x', {}, { prefer: 'wait=40' });
  expect([answer.status, answer.text, headers.get('retry-after')]).toEqual([status, 'Later.', wait]);
  expect(codesOf(await api.attempts(headers.get('raincheck-operation')))).toEqual(codes);
  expect(service.seen).toHaveLength(codes.length);
});

test('an upstream is waited for after a retry by hand, whose retries are fresh', async () => {
  service.will((response) => response.destroy());
  const { id } = (await api.post('/async/x', {})).body;
  expect((await api.ended(id)).status).toBe('failed');
  service.will(refuse(429, 0));
  await api.post(`/v1/operations/${id}/retry`);
  expect((await api.result(id)).status).toBe(429);
  expect(codesOf(await api.attempts(id))).toEqual(['upstream_failed', 'upstream_busy', undefined]);
});
