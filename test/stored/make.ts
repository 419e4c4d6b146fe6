/** Makes a fixture with the built command line: `npx jiti test/stored/make.ts postgres-2`. */
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import amqp from 'amqplib';
import { scope } from '../services/program.js';
import { startRabbitmq } from '../services/rabbitmq.js';
import { STORES } from './dumps.js';
import { CALLBACK, from, receiveCallbacks, STORED, siteOn } from './site.js';

const [name = ''] = process.argv.slice(2);
const kind = STORES[/^(\w+)-\d+$/.exec(name)?.[1]];
if (!kind) throw new Error('Name the fixture by its store and format, such as sqlite-2, postgres-2 or redis-2.');
const folder = join(STORED, name);
if (existsSync(folder)) throw new Error(`${folder} exists, and a released fixture is never made again.`);

/** Long enough to outlast the making. They have all run out by the time that a test opens the fixture. */
const TIMERS = '1m';
const { defer, cleanUp } = scope();
try {
  const store = await kind.start(defer);
  const broker = await startRabbitmq(defer);
  const siteFor = (stage: string) => siteOn(store.url, join(folder, 'files'), defer, { MAKING_FIXTURE: stage });
  const site = siteFor('first');
  const calls = await receiveCallbacks(503, defer);
  const api = await site.serve('--workers', '0', '--gap-timeout', TIMERS);
  const worker = site.work('--lease', TIMERS);
  const ids: Record<string, string> = {};

  async function submit(label: string, { task = 'plain', headers = {}, ...input } = {}) {
    const { status, body, text } = await api.post(`/v1/tasks/${task}`, { label, ...input }, headers);
    if (status !== 202) throw new Error(text);
    ids[label] = body.id;
    return body.id;
  }
  const finish = async (label: string, given?: object) => api.ended(await submit(label, given));
  const callback = { 'raincheck-callback': CALLBACK.href };

  await api.post('/v1/tasks/paused/pause');
  await finish('filed', { file: 'kept in a file', headers: { 'idempotency-key': 'first' } });
  await finish('shared', { task: 'shared' });
  await finish('failed', { fails: true });
  await finish('numbered', { headers: from('till', 1) });
  await finish('deleted', { headers: from('till', 2) });
  await api.request('DELETE', `/v1/operations/${ids.deleted}`);
  await finish('shown', { task: 'serial' });
  await finish('blocking', { task: 'serial', fails: true });
  await submit('blocked', { task: 'serial' });
  await finish('announced', { headers: callback });
  await api.post('/v1/tasks/part/pause');
  await submit('sleeping', { task: 'flow', sleeps: TIMERS });
  await submit('parent', { task: 'flow' });
  for (const label of ['sleeping', 'parent']) while (!(await api.operation(ids[label])).waitsFor) await sleep(20);
  [ids.unadmitted, ids.admitted] = await idsOf(api, 'part');
  await addCustomersWork(api, ids);
  await addSignalsAndRates(api, ids);
  await addNestedWork(api, ids);
  while ((await idsOf(api, 'raincheck.on-failure')).length > 0) await sleep(20);
  const { token } = (await api.post('/v1/tokens', { operation: ids.filed })).body;
  await submit('running', { hangs: true });
  while (calls.length === 0 || !(await api.operation(ids.running)).progress) await sleep(20);
  await worker.stop('SIGKILL');

  await submit('queued', { padding: 'é\0'.repeat(200), headers: { ...callback, 'idempotency-key': 'second' } });
  await submit('urgent', { headers: { 'raincheck-priority': '5' } });
  await submit('delayed', { headers: { 'raincheck-delay': TIMERS } });
  await submit('held', { headers: from('till', 4) });
  await submit('paused', { task: 'paused' });
  await api.post(`/v1/operations/${await submit('canceled')}/cancel`);
  ids.webhook = calls[0].headers['webhook-id'];
  await api.ended(await submit('expired', { task: 'expiring' }));
  ids.hook = await firstOf(api, 'raincheck.on-failure');
  await api.stop();

  const last = await siteFor('narrowed').serve('--workers', '0', '--broker', broker.url);
  await addDeadlock(last, ids);
  await addDeferredSubmit(last, broker.url, ids);
  await last.stop();

  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, kind.file), gzipSync(await store.dump()));
  writeFileSync(join(folder, 'made.json'), `${JSON.stringify({ at: Date.now(), ids, token }, null, 2)}\n`);
} finally {
  await cleanUp();
}

/** A deferred submit's task is unknown to a list until one is stored. */
async function idsOf(api, task: string) {
  return (await api.get(`/v1/operations?task=${task}`)).body.operations?.map(({ id }) => id) ?? [];
}

async function firstOf(api, task: string) {
  while ((await idsOf(api, task)).length === 0) await sleep(20);
  return (await idsOf(api, task))[0];
}

async function addCustomersWork(api, ids: Record<string, string>) {
  const form = new FormData();
  form.append('input', JSON.stringify({ sleeps: TIMERS }));
  form.append('note', new File(['uploaded'], 'note.txt'));
  ids.uploading = (await api.request('POST', '/v1/tasks/uploading', {}, form)).body.id;
  await api.post('/v1/tasks/limited/pause');
  ids.batch = (await api.post('/v1/tasks/limited/batch', [{ label: 'placed' }, { label: 'gated' }])).body.id;
  const json = { 'content-type': 'application/json' };
  for (const label of ['first', 'replaced'])
    await api.request(
      'PUT',
      '/v1/schedules/leap',
      json,
      JSON.stringify({ task: 'plain', cron: '0 0 29 2 *', input: { label } }),
    );
  [ids.schedule] = await idsOf(api, 'raincheck.schedule');
  for (const label of ['uploading', 'batch', 'schedule'])
    while (!(await api.operation(ids[label])).waitsFor) await sleep(20);
  [ids.gated, ids.placed] = await idsOf(api, 'limited');
}

async function addSignalsAndRates(api, ids: Record<string, string>) {
  ids.signaled = await api.submit('signaled');
  await api.post(`/v1/operations/${ids.signaled}/signals/early`, 'kept');
  const isAtLastWait = async () =>
    (await api.get(`/v1/operations/${ids.signaled}/steps`)).body.steps.some(({ name }) => name === 'last') &&
    (await api.operation(ids.signaled)).waitsFor === 'signal';
  while (!(await isAtLastWait())) await sleep(20);
  [ids.detached, ids.called] = await idsOf(api, 'filing');
  ids.blamed = await api.submit('blamed');
  ids.spent = await api.submit('rated', { label: 'spent' });
  for (const label of ['detached', 'blamed', 'spent']) await api.ended(ids[label]);
  ids.throttled = await api.submit('rated', { label: 'throttled' });
}

async function addNestedWork(api, ids: Record<string, string>) {
  ids.jammed = await api.submit('nested', { isParent: true });
  while (!(await api.operation(ids.jammed)).waitsFor) await sleep(20);
  [ids.stuck, ids.holding] = await idsOf(api, 'nested');
  while ((await api.operation(ids.holding)).waitsFor !== 'signal') await sleep(20);
}

/** A submit applies the lower limit. Once the first child has gone, the parent holds the one place that the second needs. */
async function addDeadlock(api, ids: Record<string, string>) {
  ids.narrowing = await api.submit('nested');
  for (const label of ['narrowing', 'holding']) await api.post(`/v1/operations/${ids[label]}/cancel`);
  while ((await api.operation(ids.jammed)).waitsFor === 'children') await sleep(20);
}

async function addDeferredSubmit(api, url: string, ids: Record<string, string>) {
  const connection = await amqp.connect(url);
  const channel = await connection.createConfirmChannel();
  const message = { task: 'paused', input: { label: 'deferred' }, idempotencyKey: 'third' };
  channel.sendToQueue('raincheck.submit', Buffer.from(JSON.stringify(message)));
  await channel.waitForConfirms();
  await connection.close();
  ids.deferred = await firstOf(api, 'raincheck.deferred:paused');
}
