/** The limits of docs/customers.md, docs/scheduling.md and docs/webhooks.md. */
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { times, unlessRefused } from '../server.mjs';

const JSON_TYPE = { 'content-type': 'application/json' };
const SCHEDULE = { task: 'echo', cron: '0 0 29 2 *' };
const putSchedule = (server, name, body = SCHEDULE) =>
  server.request('PUT', `/v1/schedules/${name}`, JSON_TYPE, JSON.stringify(body));

async function putOneSchedule(server, name, body) {
  return unlessRefused(await putSchedule(server, name, body), async () =>
    assert.deepEqual((await server.get(`/v1/schedules/${name}`)).body.input, body.input),
  );
}

/** Stops at the first refusal, and deletes what it made. */
async function putSchedules(server, size) {
  let [made, refusal] = [0];
  while (made < size && !refusal) refusal = await unlessRefused(await putSchedule(server, `s${made++}`));
  const { schedules } = (await server.get('/v1/schedules?limit=1000')).body;
  assert.equal(schedules.length, Math.min(size, 100));
  await Promise.all(schedules.map(({ name }) => server.request('DELETE', `/v1/schedules/${name}`)));
  return refusal;
}

const tagged = (task, expected) => (server, size) =>
  server.runAt(task, size, async (_, id) => assert.deepEqual((await server.operation(id)).tags, expected(size)));

async function holdAtGate(server, size) {
  await server.admin.post('/v1/tasks/gated/pause');
  const ids = await Promise.all(times(size, () => server.submit('gated')));
  await server.admin.post('/v1/tasks/gated/resume');
  for (const id of ids) assert.ok((await server.outcome(id)).body <= 2, 'More ran at once than maxActive.');
}

/** The receiver is slow, so calls pile up. Those past the limit must wait, and still be made. */
async function callOneHost(server, size) {
  const called = new Set();
  let [open, most] = [0, 0];
  const receiver = createServer(async (request, response) => {
    most = Math.max(most, ++open);
    const [{ data }] = await Promise.all([json(request), sleep(1000)]);
    open--;
    response.end();
    if (called.add(data.id).size === size) receiver.emit('all');
  });
  await once(receiver.listen(0, '127.0.0.1'), 'listening');
  server.defer(() => receiver.close());
  const headers = { 'raincheck-callback': `http://127.0.0.1:${receiver.address().port}` };
  const [, ...ids] = await Promise.all([
    once(receiver, 'all'),
    ...times(size, () => server.submit('echo', {}, headers)),
  ]);
  assert.deepEqual(called, new Set(ids));
  assert.ok(most <= 256, `${most} calls were open at once.`);
}

export const CUSTOMERS = {
  'held-by-max-active': { usual: 200, attempt: holdAtGate },
  'limit-key': {
    usual: 20,
    most: 255,
    refusal: /^400 .*255/,
    attempt: (server, size) => server.runAt('long-key', size),
  },
  tags: {
    usual: 1,
    most: 10,
    refusal: /^400 .*limit of 10/,
    attempt: tagged('many-tags', (size) => times(size, (n) => `tag-${n}`)),
  },
  'tag-length': {
    usual: 10,
    most: 100,
    refusal: /^400 .*100/,
    attempt: tagged('long-tag', (size) => ['x'.repeat(size)]),
  },
  'token-minutes': {
    usual: 15,
    most: 24 * 60,
    refusal: /^400 .*24h/,
    attempt: async (server, size) =>
      unlessRefused(await server.post('/v1/tokens', { task: 'echo', ttl: `${size}m` }), ({ expiresAt }) =>
        assert.equal(Math.round((Date.parse(expiresAt) - Date.now()) / 60_000), size),
      ),
  },
  schedules: { usual: 5, most: 100, refusal: /^409 .*100/, attempt: putSchedules },
  'schedule-name': {
    usual: 9,
    most: 90,
    refusal: /^400 .*90/,
    attempt: (server, size) => putOneSchedule(server, 'x'.repeat(size), { ...SCHEDULE, input: {} }),
  },
  'schedule-bytes': {
    usual: 200,
    most: 65_536,
    refusal: /^413 .*(65536|64 kB)/i,
    attempt(server, size) {
      const withPad = (pad) => ({ ...SCHEDULE, input: { pad } });
      return putOneSchedule(server, 'a', withPad('x'.repeat(size - JSON.stringify(withPad('')).length)));
    },
  },
  'webhooks-to-a-host': { usual: 20, most: 256, flags: ['--callback-allow', '127.0.0.1'], attempt: callOneHost },
};
