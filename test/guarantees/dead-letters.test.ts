import { afterAll, beforeAll, beforeEach, expect, test } from 'vitest';
import { fileScope } from '../rig/deployment.js';
import { raincheck } from '../rig/process.js';
import { codesOf } from '../worker/probes.js';
import { guaranteeSite, KEYS, keyOf, type Site } from './guarantee-site.js';

const { defer, cleanUp } = fileScope();
let site: Site;
let acme;
let globex;
let admin;
let cure;

beforeAll(async () => {
  site = await guaranteeSite({ env: KEYS, defer });
  const server = await site.serve();
  [acme, globex, admin] = ['acme', 'globex', 'admin'].map((name) => server.as(keyOf(name)));
});
afterAll(cleanUp);

beforeEach(async () => {
  cure = site.newLatch();
  await admin.post('/v1/dead-letters/purge', { all: true });
});

async function deadLetter(caller, task: string, code?: string): Promise<string> {
  const id = await caller.submit(task, { cure: cure.path, code });
  expect((await caller.ended(id)).status).toBe('failed');
  return id;
}

async function dead(caller, filter = '') {
  return (await caller.get(`/v1/operations?status=failed&${filter}`)).body.operations.map(({ id }) => id);
}

const bulk = async (caller, how: string, filter) => (await caller.post(`/v1/dead-letters/${how}`, filter)).body;

async function cli(...args: string[]) {
  const { code, stdout, stderr } = await raincheck([...args, '--url', acme.url], {
    env: { RAINCHECK_KEY: keyOf('acme') },
  });
  expect(code, stderr).toBe(0);
  return stdout;
}

test('dead letters are listed by task, code and tenant', async () => {
  const bounced = await deadLetter(acme, 'mail', 'bounced');
  const full = await deadLetter(acme, 'mail', 'full');
  const tray = await deadLetter(acme, 'print', 'full');
  const foreign = await deadLetter(globex, 'mail', 'full');
  expect(await dead(acme)).toEqual([tray, full, bounced]);
  expect(await dead(acme, 'task=mail')).toEqual([full, bounced]);
  expect(await dead(acme, 'code=full')).toEqual([tray, full]);
  expect(await dead(admin, 'task=mail&code=full')).toEqual([foreign, full]);
});

test.each(['retry', 'purge'])('a bulk %s takes only what matches, of its own tenant', async (how) => {
  const kinds = [
    ['mail', 'bounced'],
    ['mail', 'full'],
    ['print', 'full'],
    ['print', 'jammed'],
  ];
  const ids = await Promise.all(kinds.map(([task, code]) => deadLetter(acme, task, code)));
  const foreign = await deadLetter(globex, 'mail', 'full');
  const canceled = await acme.submit('mail', {}, { 'raincheck-delay': '1h' });
  await acme.post(`/v1/operations/${canceled}/cancel`);
  cure.open();

  const filters = [{ task: 'mail', code: 'full' }, { code: 'full' }, { task: 'mail' }, { all: true }];
  for (const [step, taken] of [ids[1], ids[2], ids[0], ids[3]].entries()) {
    expect(await bulk(acme, how, filters[step])).toEqual({ count: 1 });
    expect((await acme.result(taken)).status).toBe(how === 'retry' ? 200 : 404);
  }
  expect((await acme.operation(canceled)).status).toBe('canceled');
  expect(await dead(admin)).toEqual([foreign]);
  expect(await bulk(admin, how, { all: true })).toEqual({ count: 1 });
});

test('a retry of several batches takes each once, though they fail again meanwhile', async () => {
  const ids: string[] = [];
  while (ids.length < 300)
    ids.push(...(await Promise.all(Array.from({ length: 50 }, () => deadLetter(acme, 'mail', 'full')))));
  expect(await bulk(acme, 'retry', { task: 'mail' })).toEqual({ count: 300 });
  await expect.poll(() => dead(acme, 'limit=1000')).toHaveLength(300);
  expect(site.starts(...ids)).toHaveLength(600);
  expect(await bulk(acme, 'purge', { code: 'full' })).toEqual({ count: 300 });
});

test.each([
  ['', {}, 400],
  ['', null, 400],
  ['', { all: false }, 400],
  ['', { all: 'true' }, 400],
  ['', { all: true, tasks: 'print' }, 400],
  ['', { all: true, task: null }, 400],
  ['', { task: 'mail', code: '' }, 400],
  ['', { task: 'mial' }, 404],
  ['?task=print', { all: true }, 400],
  ['?code=jammed', { task: 'mail' }, 400],
])('purge%s with %j is refused, and takes nothing', async (query, filter, status) => {
  const id = await deadLetter(acme, 'mail', 'full');
  expect((await acme.post(`/v1/dead-letters/purge${query}`, filter)).status).toBe(status);
  expect(await dead(acme)).toEqual([id]);
});

test('the command line lists, inspects, retries and purges', async () => {
  const one = await deadLetter(acme, 'mail', 'bounced');
  const many = await deadLetter(acme, 'mail', 'full');
  const unwanted = await deadLetter(acme, 'print', 'jammed');
  const foreign = await deadLetter(globex, 'print', 'jammed');
  const [listed, inspected] = await Promise.all([cli('dead', '--task', 'mail', '--code', 'full'), cli('dead', one)]);
  expect([one, many, unwanted].filter((id) => listed.includes(id))).toEqual([many]);
  expect(inspected).toContain('bounced');
  expect(inspected).toContain(cure.path);

  cure.open();
  const [, retried, purged] = await Promise.all([
    cli('retry', one),
    cli('dead', '--code', 'full', '--retry'),
    cli('dead', '--task', 'print', '--purge'),
  ]);
  expect([retried, purged]).toEqual(['Retried 1 dead letter.\n', 'Purged 1 dead letter.\n']);
  for (const id of [one, many]) expect((await acme.result(id)).body).toEqual({ attempt: 2 });
  expect(await dead(admin)).toEqual([foreign]);
});

test("a retry by hand gives fresh retries under the task's new policy, and keeps the history", async () => {
  const own = await guaranteeSite();
  const revision = await guaranteeSite({
    env: { RAINCHECK_NAMESPACE: own.namespace, REVISED_RETRIES: '2' },
    store: own.store,
  });
  const [before, after] = await Promise.all([own.serve('--workers', '0'), revision.serve()]);
  const [single, inBulk] = [await deadLetter(before, 'revised'), await deadLetter(before, 'revised')];
  expect(await after.attempts(single)).toHaveLength(2);

  await after.post(`/v1/operations/${single}/retry`);
  expect((await after.ended(single)).attempt).toBe(5);
  await after.request('DELETE', `/v1/operations/${single}`);
  await bulk(after, 'retry', { task: 'revised' });
  await after.ended(inBulk);
  expect(codesOf(await after.attempts(inBulk))).toEqual(Array(5).fill('handler_error'));
});
