/** Today's code opens what each earlier format stored, reads all of it, and finishes its work. */
import { cpSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { Webhook } from 'standardwebhooks';
import { expect, test } from 'vitest';
import { Tokens } from '../../src/operations/tokens.js';
import { storeAt } from '../../src/store/open.js';
import { FAILURES_RECORDS } from '../../src/store/store.js';
import { outcomesOf } from '../customers/site.js';
import { tempFolder, untilTestEnds } from '../rig/process.js';
import { forSuite } from '../rig/suite.js';
import { findRabbitmq, startRabbitmq } from '../services/rabbitmq.js';
import { STORES } from './dumps.js';
import { from, receiveCallbacks, SECRET, STORED, siteOn } from './site.js';

const PADDING = 'é\0'.repeat(200);
const waitingFor = (waitsFor: string) => ({ status: 'queued', outlook: { waitsFor } });
const BROKEN = { status: 'failed', error: expect.stringContaining('"broken"') };

const AS_STORED = {
  filed: { status: 'succeeded', attempt: 1, files: expect.stringContaining('note.txt') },
  shared: { status: 'succeeded', result: '{"label":"shared"}' },
  failed: BROKEN,
  numbered: { status: 'succeeded' },
  shown: { status: 'succeeded', position: 1 },
  blocking: { ...BROKEN, position: 2 },
  blocked: { ...waitingFor('stream'), position: 3 },
  announced: { status: 'succeeded' },
  running: { status: 'running', attempt: 1, progress: '{"done":1,"total":2}' },
  queued: { status: 'queued', outlook: { ahead: 1 }, input: JSON.stringify({ label: 'queued', padding: PADDING }) },
  urgent: { status: 'queued', outlook: { ahead: 0 } },
  delayed: waitingFor('delay'),
  held: waitingFor('sender'),
  paused: { status: 'queued' },
  canceled: { status: 'canceled' },
  webhook: { task: 'raincheck.webhook', status: 'queued' },
};

/** A fixture that was made before there were steps has none of these. */
const flowsAsStored = (ids: Record<string, string>) =>
  ids.parent && {
    sleeping: { status: 'running', suspended: { waitsFor: 'sleep', wakeAt: expect.any(Number) } },
    parent: { status: 'running', suspended: { waitsFor: 'children' } },
    admitted: { status: 'queued', parent: ids.parent },
    unadmitted: { ...waitingFor('parent'), parent: ids.parent },
    uploading: { status: 'running', tags: ['kept'] },
    batch: { status: 'running', suspended: { waitsFor: 'children' } },
    placed: { status: 'queued', parent: ids.batch },
    gated: { ...waitingFor('gate'), parent: ids.batch },
    schedule: { status: 'running', suspended: { waitsFor: 'sleep' } },
    signaled: { status: 'running', suspended: { waitsFor: 'signal' }, folders: [expect.any(String)] },
    called: { status: 'succeeded', parent: ids.signaled },
    detached: { status: 'succeeded' },
    blamed: { status: 'failed' },
    spent: { status: 'succeeded' },
    throttled: waitingFor('gate'),
    expired: { status: 'failed' },
    hook: { task: 'raincheck.on-failure', status: 'queued' },
    jammed: { task: 'nested' },
    stuck: { ...waitingFor('gate'), parent: ids.jammed },
    holding: { status: 'canceled' },
    narrowing: { status: 'canceled' },
    deferred: { status: 'queued' },
  };
const FLOW_COUNTS = { task: 'flow', running: 0, waiting: 2 };
const LIMITED_COUNTS = { task: 'limited', paused: true, queued: 2, ready: 1 };
const waiting = (task: string) => ({ task, waiting: 1 });
const failed = (task: string) => ({ task, failed: 1 });
const queued = (task: string) => ({ task, queued: 1 });
const PART_COUNTS = { task: 'part', paused: true, queued: 2, ready: 1 };

/** Only a process with a broker takes up a deferred submit. */
const broker = findRabbitmq() && forSuite(startRabbitmq, 120_000);

for (const [name, kind] of Object.entries(STORES)) {
  const fixtures = readdirSync(STORED).filter((each) => each.startsWith(`${name}-`));
  test(`there is a fixture for ${name}`, () => expect(fixtures).toContain(`${name}-1`));

  test.skipIf(!kind.installed()).for(fixtures)('%s is read whole, and its work is finished', async (fixture) => {
    const read = (file: string) => readFileSync(join(STORED, fixture, file));
    const { at, ids, token } = JSON.parse(read('made.json').toString());
    const { url } = await kind.start(untilTestEnds, gunzipSync(read(kind.file)));
    await expectAsStored(url, at, ids, token);

    const files = tempFolder();
    cpSync(join(STORED, fixture, 'files'), files, { recursive: true });
    const calls = await receiveCallbacks(204, untilTestEnds);
    const site = siteOn(url, files, untilTestEnds);
    const api = await site.serve();
    await expectRemembered(api, ids);
    await expectFinished(api, ids);
    if (ids.parent)
      await Promise.all(
        [expectFlowsFinished, expectCustomersWorkFinished, expectSignalsAndRatesFinished, expectFailuresHeard].map(
          (each) => each(api, ids),
        ),
      );
    await expect.poll(() => calls.length).toBe(2);
    const announced = calls.map(({ body, headers }) => new Webhook(SECRET).verify(body, headers).data.id);
    expect(announced.sort()).toEqual([ids.announced, ids.queued].sort());
    if (broker && ids.deferred) await expectDeferredAccepted(await site.serve('--broker', broker.url));
  });
}

/** With the clock at the moment when the fixture was made. */
async function expectAsStored(url: string, at: number, ids: Record<string, string>, token?: string) {
  const store = await storeAt(url).open({ namespace: 'raincheck', clock: () => at });
  untilTestEnds(() => store.close());
  const stored = { ...AS_STORED, ...flowsAsStored(ids) };
  for (const [label, expected] of Object.entries(stored))
    expect(await store.get([ids[label]], { input: true, result: true }), label).toMatchObject([expected]);
  const { operations } = await store.list({ limit: 100 });
  expect(operations.map(({ id }) => id).sort()).toEqual(
    Object.keys(stored)
      .map((label) => ids[label])
      .sort(),
  );
  if (token) expect(await new Tokens({ store }).find(token)).toMatchObject({ operation: ids.filed });
  if (ids.parent) {
    const recordsOf = async (kind: string) =>
      (await store.oversight.readRecords(kind)).map(({ text }) => JSON.parse(text));
    expect(await recordsOf(FAILURES_RECORDS)).toMatchObject([{ task: 'raincheck.on-failure' }]);
    expect(await recordsOf('contested-places')).toMatchObject([{ parent: ids.jammed }]);
  }
  expect(await store.attempts(ids.failed)).toMatchObject([{ attempt: 1, error: BROKEN.error }]);
  expect((await store.oversight.counts()).tasks).toMatchObject([
    ...(ids.parent
      ? [failed('blamed'), failed('expiring'), FLOW_COUNTS, LIMITED_COUNTS, { task: 'nested' }, PART_COUNTS]
      : []),
    { task: 'paused', paused: true, queued: 1 },
    { task: 'plain', queued: 4, ready: 2, running: 1, failed: 1 },
    ...(ids.parent
      ? [
          waiting('raincheck.batch'),
          queued('raincheck.deferred:paused'),
          queued('raincheck.on-failure'),
          waiting('raincheck.schedule'),
        ]
      : []),
    queued('raincheck.webhook'),
    ...(ids.parent ? [{ task: 'rated', queued: 1, ready: 0 }] : []),
    { task: 'serial', queued: 1, ready: 0, failed: 1 },
    ...(ids.parent ? [waiting('signaled'), waiting('uploading')] : []),
  ]);
  expect(await store.oversight.trouble()).toMatchObject({
    blockedStreams: [{ id: ids.blocking, position: 2, behind: 1 }],
    heldSenders: [{ missing: 3, held: 1 }],
  });
}

/** Keys, numbers and identities are stored as digests, which today's code must arrive at too. */
async function expectRemembered(api, ids: Record<string, string>) {
  const filed = { label: 'filed', file: 'kept in a file' };
  expect(await api.submit('plain', filed, { 'idempotency-key': 'first' })).toBe(ids.filed);
  expect((await api.post('/v1/tasks/plain', {}, { 'idempotency-key': 'first' })).status).toBe(422);
  expect(await api.submit('shared', { label: 'shared' })).toBe(ids.shared);
  expect(await api.submit('plain', { label: 'numbered' }, from('till', 1))).toBe(ids.numbered);
  expect((await api.post('/v1/tasks/plain', { label: 'deleted' }, from('till', 2))).body.code).toBe(
    'already_processed',
  );
  const { file } = (await api.result(ids.filed)).body;
  expect((await api.get(new URL(file.url, `${api.url}/v1/operations/${ids.filed}/result`).href)).text).toBe(filed.file);
}

async function expectFinished(api, ids: Record<string, string>) {
  async function expectResults(...labels: string[]) {
    for (const label of labels) expect((await api.result(ids[label])).body).toEqual({ label });
  }
  const shown = async () => (await api.get('/v1/streams/serial/room?after=0')).body.outcomes.map(({ id }) => id);

  await expectResults('running', 'queued', 'urgent', 'delayed', 'held');
  expect(await api.attempts(ids.running)).toMatchObject([{ error: { code: 'worker_lost' } }, { attempt: 2 }]);
  expect((await api.run('plain', { label: 'late' }, from('till', 3))).body).toEqual({ label: 'late' });
  expect([(await api.operation(ids.paused)).status, await shown()]).toEqual(['queued', [ids.shown]]);

  await api.post('/v1/tasks/paused/resume');
  for (const label of ['failed', 'canceled', 'blocking']) await api.post(`/v1/operations/${ids[label]}/retry`);
  await expectResults('paused', 'failed', 'canceled', 'blocking', 'blocked');
  expect(await shown()).toEqual([ids.shown, ids.blocking, ids.blocked]);
}

async function expectFlowsFinished(api, ids: Record<string, string>) {
  expect((await api.result(ids.sleeping)).body).toEqual({ made: true, parts: [] });
  await api.post('/v1/tasks/part/resume');
  const parts = [{ label: 'admitted' }, { label: 'unadmitted' }];
  expect((await api.result(ids.parent)).body).toEqual({ made: true, parts });
}

async function expectCustomersWorkFinished(api, ids: Record<string, string>) {
  await api.post('/v1/tasks/limited/resume');
  expect((await outcomesOf(api, ids.batch)).lines.map(({ result }) => result.label)).toEqual(['placed', 'gated']);
  expect((await api.ended(ids.uploading)).status).toBe('succeeded');
  const read = async (path: string) => (await api.get(`/v1/${path}`)).body;
  expect((await read(`operations/${ids.uploading}/output`)).output).toEqual([
    { position: 1, value: 'uploaded' },
    { position: 2, value: 'woke' },
  ]);
  expect((await read(`operations/${ids.uploading}/logs`)).logs).toMatchObject([{ attempt: 1 }, { attempt: 2 }]);
  expect((await read('operations?tag=kept')).operations).toMatchObject([{ id: ids.uploading }]);
  expect((await read('schedules')).schedules).toMatchObject([{ name: 'leap', input: { label: 'replaced' } }]);
}

async function expectSignalsAndRatesFinished(api, ids: Record<string, string>) {
  await api.post(`/v1/operations/${ids.signaled}/signals/last`, 'sent');
  expect((await api.result(ids.signaled)).body).toEqual({
    pinned: true,
    long: 'true',
    refusal: 'refused true',
    id: ids.detached,
    timedOut: true,
    signals: ['sent', 'kept'],
    files: ['true', 'of a child'],
  });
  await api.post(`/v1/operations/${ids.blamed}/retry`);
  expect((await api.result(ids.blamed)).body).toEqual({ made: true, committed: true });
  expect((await api.result(ids.throttled)).body).toEqual({ label: 'throttled' });
}

/** The gate is wide again by now, so only the stored record can tell the parent of its deadlock. */
async function expectFailuresHeard(api, ids: Record<string, string>) {
  expect((await api.ended(ids.jammed)).error.code).toBe('deadlock');
  await api.printed(new RegExp(`Heard of ${ids.expired}`));
}

async function expectDeferredAccepted(api) {
  const listed = async () => (await api.get('/v1/operations?task=paused')).body.operations;
  await expect.poll(listed).toHaveLength(2);
  const [{ id }] = await listed();
  expect((await api.result(id)).body).toEqual({ label: 'deferred' });
  expect(await api.submit('paused', { label: 'deferred' }, { 'idempotency-key': 'third' })).toBe(id);
}
