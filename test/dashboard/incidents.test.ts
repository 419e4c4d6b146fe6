/** What an on-call engineer sees of each kind of incident. */
import { describe, expect, onTestFinished, test } from 'vitest';
import { WORKERS_RECORDS } from '../../src/backend/old-workers.js';
import { storeAt } from '../../src/store/open.js';
import { newGate, sharedServer } from '../rest/shared-server.js';
import { deployment } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { findChromium } from '../services/browser.js';
import { sharedBrowser, textOf } from './visitor.js';

const tasks = `${ROOT}/test/dashboard/incident-tasks.ts`;
const server = sharedServer([], { RAINCHECK_KEYS: 'acme:ACME,globex:GLOBEX', RAINCHECK_ADMIN_KEY: 'ROOT' }, tasks);
const visit = sharedBrowser();
const admin = () => server.as('ROOT');

async function open(place = '') {
  const visitor = await visit(`${server.url}/dashboard#/${place}`);
  await visitor.page.locator('input[type=password]').fill('ROOT');
  await visitor.page.keyboard.press('Enter');
  return visitor;
}

describe('the trouble that the server reports', () => {
  const trouble = async () => (await admin().get('/v1/stats/trouble')).body;
  const retries = () => expect.poll(async () => (await trouble()).retries.map(({ message }) => message));
  const cancel = (ids: string[]) => Promise.all(ids.map((id) => admin().post(`/v1/operations/${id}/cancel`)));
  async function backingOff(word: string) {
    const id = await admin().submit('wordy', { word });
    await expect.poll(() => admin().operation(id)).toMatchObject({ status: 'queued', attempt: 1 });
    return id;
  }

  test("has a parent's failures under their children's causes, and all of them under their code", async () => {
    await Promise.all([{ port: 1 }, { port: 22 }, {}].map((input) => admin().run('parent', input)));
    const { causes, deadLetters } = await trouble();
    const ofParent = (groups) => groups.filter(({ task }) => task === 'parent');
    expect(ofParent(causes).map(({ count, message }) => `${count} ${message.split(' ')[0]}`)).toEqual([
      '2 Error:',
      '1 TypeError:',
    ]);
    expect(ofParent(deadLetters)).toMatchObject([{ code: 'handler_error', count: 3 }]);
    await admin().post('/v1/dead-letters/purge', { all: true });
  });

  test('has a retry for as long as any operation backs off, after any number of causes and operations', async () => {
    await cancel(await Promise.all([...'ghijklmnopqr'].map(backingOff)));
    const first = await backingOff('today');
    const later = await Promise.all(Array.from({ length: 105 }, () => backingOff('today')));
    await expect.poll(async () => (await trouble()).retries).toMatchObject([{ failures: 106 }]);
    await cancel(later);
    expect((await trouble()).retries).toMatchObject([{ id: first, message: 'Error: no user today' }]);
    expect((await admin().post(`/v1/operations/${first}/cancel?status=queued&attempt=0`)).status).toBe(409);
    await cancel([first]);
    await retries().toEqual([]);
  });

  test('has no retry once the step has succeeded, though its operation goes on', async () => {
    const id = await admin().submit('blip');
    await expect.poll(() => admin().operation(id)).toMatchObject({ attempt: 2, waitsFor: 'signal' });
    expect((await trouble()).retries).toEqual([]);
    await cancel([id]);
  });
});

describe.skipIf(!findChromium())('an incident', () => {
  test('each cause of failure is a group, with its own list and retry', async () => {
    const { gate, open: mend } = newGate(server);
    const failed = (input) =>
      admin()
        .submit('mixed', { gate, ...input })
        .then(admin().ended);
    const refused = await Promise.all([1, 22, 333].map((port) => failed({ port })));
    const mistyped = await failed({});
    const { page, panel, press, dialog, toast } = await open('trouble');
    const group = (text: string) => panel('Dead letters').getByRole('listitem').filter({ hasText: text });
    await textOf(group('connection refused')).toContain('3 mixed failed with handler_error');
    await textOf(group('TypeError')).toMatch(/^1 mixed failed.*reading 'total'/s);

    await group('TypeError').locator('.row-link').click();
    await page.getByTitle(mistyped.id).waitFor();
    expect(await page.locator('tbody tr').count()).toBe(1);
    const cause = new URLSearchParams(page.url().split('?')[1]).get('cause');
    expect((await server.as('ACME').get(`/v1/operations?cause=${cause}`)).status).toBe(403);
    await page.goBack();
    mend();
    await press('Retry all', group('connection refused'));
    await press('Retry', dialog);
    await textOf(toast).toBe('Retried 3 dead letters.');
    for (const { id } of refused) expect((await admin().ended(id)).status).toBe('succeeded');
    expect(await admin().operation(mistyped.id)).toMatchObject({ status: 'failed', attempt: 1 });
    await admin().post('/v1/dead-letters/purge', { all: true });
  });

  test('attempts and steps that fail and back off are named, until their operations end', async () => {
    const ids = await Promise.all(['patient', 'patient', 'stepped'].map((task) => admin().submit(task, { port: 5 })));
    const { page, panel } = await open();
    const attention = textOf(panel('Needs attention'));
    await attention.toMatch(/patient is failing.*\s+Error: connection refused.*2 failed attempts/);
    await attention.toMatch(/stepped is failing.*\s+Error: connection refused.*1 failed attempt /);
    expect((await admin().get('/metrics')).text).toContain('raincheck_retries_total{task="stepped"} 1\n');
    for (const id of ids) await admin().post(`/v1/operations/${id}/cancel`);
    await textOf(page.locator('main')).toContain('Nothing needs attention');
  });

  test('a retry of every dead letter, while the cause remains, leaves a warning', async () => {
    const { id } = await admin().ended(await admin().submit('relapse'));
    const { panel, press, dialog } = await open();
    await press('Retry all');
    await press('Retry', dialog);
    await textOf(panel('Needs attention')).toMatch(/relapse is failing with upstream_down.*\s+The upstream is down/);
    await admin().post(`/v1/operations/${id}/cancel`);
  });

  test("a tenant's backlog, the limits that hold it, and its schedules are shown", async () => {
    const acme = server.as('ACME');
    for (const key of ['a', 'b']) await acme.submit('limited', { key });
    await expect.poll(async () => (await acme.get('/v1/operations?status=running')).body.operations).toHaveLength(2);
    for (const key of ['a', 'a', 'c']) await acme.submit('limited', { key });
    await server.as('GLOBEX').submit('echo', 1, { 'raincheck-delay': '1h' });
    const schedule = JSON.stringify({ task: 'echo', cron: '0 0 29 2 *', timezone: 'Europe/Oslo' });
    await acme.request('PUT', '/v1/schedules/leap', { 'content-type': 'application/json' }, schedule);

    const { page, panel, press, dialog } = await open();
    await textOf(panel('Queued by tenant')).toMatch(/acme queue full\s+limited\s+3\s+0\s+globex\s+echo\s+1/);
    await textOf(page.locator('.totals')).toMatch(/Longest wait\s+\S+s\s+held back/);
    await textOf(panel('Needs attention')).toContain('The queue of limited is full for acme');
    expect((await admin().get('/metrics')).text).toMatch(/^raincheck_oldest_held_seconds\{task="limited"\} (?!0$)/m);
    await page.getByRole('link', { name: '2 limits reached' }).click();
    await textOf(panel('At their limits')).toMatch(
      /acme a\s+limited\s+1 active at a time\s+\S+s\s+2\s+acme\s+limited\s+2 active at a time\s+\S+s\s+1/,
    );
    await panel('Largest backlogs').getByRole('link', { name: '3', exact: true }).click();
    await textOf(page.locator('.operations')).toContain("tenant's limit");
    expect(await page.locator('tbody tr').count()).toBe(3);

    await page.getByRole('link', { name: 'Schedules' }).click();
    await textOf(panel('Made at run time')).toMatch(/leap acme\s+echo\s+0 0 29 2 \* Europe\/Oslo\s+in \d/);
    await press('Delete leap');
    await press('Delete', dialog);
    await textOf(panel('Made at run time')).toContain('There are none');
    expect((await acme.get('/v1/schedules/leap')).status).toBe(404);
  });

  test('after a crash: a gap in the chart, the lost worker with what it held, no worker, and the longest waits', async () => {
    const site = await deployment({ tasks });
    const first = await site.serve();
    const held = await first.submit('stuck');
    await first.post('/v1/tasks/echo/pause');
    const starved = await first.operation(await first.submit('echo', 1, { 'raincheck-priority': '-5' }));
    const depths = async (api) =>
      (await api.get('/v1/stats/history?minutes=5')).body.tasks.find(({ task }) => task === 'echo')?.queued ?? [];
    await expect.poll(() => depths(first)).toContain(1);
    await first.stop('SIGKILL');
    const store = await storeAt(site.store).open({ namespace: site.namespace });
    onTestFinished(() => store.close());
    await expect.poll(() => store.oversight.readRecords(WORKERS_RECORDS), { interval: 250 }).toEqual([]);

    const api = await site.serve('--workers', '0');
    await api.submit('echo', 2, { 'raincheck-priority': '5' });
    const { now, tasks: counted } = (await api.get('/v1/stats')).body;
    expect(counted.find(({ task }) => task === 'echo').oldestWaitMs).toBe(
      Date.parse(now) - Date.parse(starved.createdAt),
    );
    expect((await api.ended(await api.submit('hasty'))).error.code).toBe('expired');
    const { page, panel } = await visit(`${api.url}/dashboard#/workers`);
    await textOf(panel('Lost in the last hour')).toMatch(
      new RegExp(`${first.pid}.* is lost.*last seen \\d+s ago.*held 1 operation`, 's'),
    );
    await api.ended(held);
    await textOf(panel('Lost in the last hour')).toMatch(
      new RegExp(`held 1 operation.*stuck …${held.slice(-8)} failed`, 's'),
    );

    await expect.poll(async () => JSON.stringify(await depths(api))).toMatch(/1(,null){2,},2/);
    await page.getByRole('link', { name: 'Overview' }).click();
    await textOf(panel('Needs attention')).toContain('No worker is running');
    await textOf(page.locator('.totals')).toMatch(/Longest wait\s+\d+s\s+1 expired/);
    await textOf(page.getByRole('row', { name: /hasty/ })).toMatch(/\d+(ms|s) 1 expired/);
    const line = await page.getByRole('slider', { name: 'Depth' }).locator('.stroke').getAttribute('d');
    expect(line.match(/M/g)).toHaveLength(2);
    const { text } = await api.get('/metrics');
    for (const series of [
      'expired_total{task="hasty"}',
      'outcomes_total{task="hasty",status="failed"}',
      'wait_seconds_count{task="hasty"}',
    ])
      expect(text).toContain(`raincheck_${series} 1\n`);
  }, 90_000);
});
