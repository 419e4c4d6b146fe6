import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { newGate, sharedServer } from '../rest/shared-server.js';
import { findChromium } from '../services/browser.js';
import { ALL_BUT_UNTAKEN, sharedBrowser, TASKS, textOf } from './visitor.js';

const api = sharedServer([...ALL_BUT_UNTAKEN, '--gap-timeout', '1h'], undefined, TASKS);
const visit = sharedBrowser();
const open = (place = '', options?) => visit(`${api.url}/dashboard#/${place}`, options);

async function ended(task: string, input?: unknown) {
  return (await api.ended(await api.submit(task, input))).id;
}
const statusOf = (id: string) => expect.poll(async () => (await api.operation(id)).status);

describe.skipIf(!findChromium())('putting things right', () => {
  test('a quiet deployment says so, until a task has work and no worker', async () => {
    const { page, panel } = await open();
    await textOf(page.locator('main')).toContain('Nothing needs attention');
    const id = await api.submit('untaken');
    await textOf(panel('Needs attention')).toMatch(/No worker takes untaken\s+1 ready to start/);
    await page
      .getByRole('row', { name: /untaken/ })
      .getByRole('link', { name: '1', exact: true })
      .click();
    await page.getByTitle(id).click();
    await textOf(page.locator('main')).toContain('No live worker takes its task.');
    await page.getByRole('button', { name: 'Cancel' }).click();
    await statusOf(id).toBe('canceled');
  });

  test('waiting operations are counted, raise no warning, and say what they wait for', async () => {
    const id = await api.submit('nested');
    const { page, panel } = await open('tasks/nested');
    await textOf(page.locator('.totals')).toMatch(/Running\s+0\s+Waiting\s+2/);
    expect(await panel('Needs attention').count()).toBe(0);
    await page.locator('.totals').getByRole('link', { name: 'Waiting' }).click();
    await textOf(page.getByRole('navigation', { name: 'Status' })).toMatch(/running\s+2/i);
    await page.getByRole('row', { name: 'Waits for a signal' }).locator('.row-link').click();
    await textOf(page.locator('main')).toMatch(/It waits for a signal.*Waits until/s);
    await panel('Details').getByTitle(id).click();
    await textOf(page.locator('main')).toContain('It waits for its children');
    await api.post(`/v1/operations/${id}/cancel`);
  });

  test('a task is paused and resumed, and its work is charted', async () => {
    const { page, panel, press } = await open('tasks/echo');
    await press('Pause echo');
    await textOf(panel('Needs attention')).toContain('echo is paused');
    const id = await api.submit('echo');
    await textOf(panel('Needs attention')).toContain('1 queued');
    await press('Resume echo', panel('Needs attention'));
    await statusOf(id).toBe('succeeded');
    const throughput = page.getByRole('slider', { name: 'Throughput' });
    await throughput.locator('.stroke').waitFor({ state: 'attached' });
    const readings = [];
    for (let step = 0; step < 10; step++) {
      readings.push(await throughput.getAttribute('aria-valuetext'));
      await throughput.press('ArrowLeft');
    }
    // One in a step of five seconds.
    expect(readings.join()).toContain(': 12 succeeded');
  });

  test('dead letters are grouped, and a bulk action asks first and takes only its group', async () => {
    const { gate, open: mend } = newGate(api);
    const [first, second, other] = await Promise.all(
      ['full', 'full', 'gone'].map((code) => ended('fragile', { gate, code })),
    );
    const { panel, press, dialog, toast } = await open('trouble');
    const group = (code: string) => panel('Dead letters').getByRole('listitem').filter({ hasText: code });
    await textOf(group('full')).toMatch(/2 fragile failed with full.*It broke\./s);

    await press('Delete all', group('full'));
    await textOf(dialog).toMatch(
      /fragile with the code full\?.*2 operations.*may be more.*last 10,000 dead letters.*cannot be undone/s,
    );
    await press('Go back');
    mend();
    await press('Retry all', group('full'));
    await press('Retry', dialog);
    await textOf(toast).toBe('Retried 2 dead letters.');
    for (const id of [first, second]) await statusOf(id).toBe('succeeded');
    await statusOf(other).toBe('failed');

    await press('Delete every one');
    await press('Delete', dialog);
    await textOf(panel('Dead letters')).toContain('No dead letters');
    expect((await api.operation(other)).code).toBe('unknown_operation');
  });

  test('a blocked stream and a held sender are shown, and the stream is freed', async () => {
    const { gate, open: mend } = newGate(api);
    await ended('ledger', { key: 'ada', gate, code: 'unbalanced' });
    const behind = await api.submit('ledger', { key: 'ada', gate });
    await api.submit('echo', {}, { 'raincheck-sender': 'till', 'raincheck-sequence': '2' });
    const { panel, press } = await open('trouble');
    await textOf(panel('Held senders')).toMatch(/till has a gap\s+Its number 1 has not come, which holds 1 operation/);
    await textOf(panel('Blocked streams')).toMatch(/ledger\/ada is blocked\s+Position 1 failed, with 1 behind/);
    mend();
    await press('Retry', panel('Blocked streams'));
    await statusOf(behind).toBe('succeeded');
  });

  test('workers and schedules are listed', async () => {
    const { panel } = await open('workers');
    await textOf(panel('Live workers')).toMatch(new RegExp(`${api.pid}.*0 of 16.*greet`, 's'));
    await textOf(panel('Schedules')).toMatch(/yearly\s+0 0 29 2 \* Europe\/Oslo\s+in \d/);
  });
});

describe.skipIf(!findChromium())('operations', () => {
  test('one is followed from its progress to its result', async () => {
    const { gate, open: finish } = newGate(api);
    const { panel } = await open(`operations/${await api.submit('slow', { gate, message: 'counting' })}`);
    await textOf(panel('Progress')).toMatch(/counting.*1 of 4/s);
    await textOf(panel('Input')).toContain('"message": "counting"');
    await textOf(panel('Logs')).toContain('attempt 1 · info <i>At the gate</i>');
    finish();
    await textOf(panel('Result')).toContain('"through"');
  });

  test('a failed one shows its attempts and stack, and is deleted after a question', async () => {
    const id = await ended('fragile', { message: 'Disk on fire' });
    const { page, panel, press, dialog } = await open(`operations/${id}`);
    await textOf(panel('Error')).toMatch(/handler_error.*Error: Disk on fire\s+at .*tasks\.ts/s);
    await textOf(panel('Timeline')).toMatch(/Accepted.*Attempt 1.*Attempt 2.*Failed/is);
    await press('Delete');
    await press('Delete', dialog);
    await page.waitForURL(/operations\?task=fragile/);
    await page.goBack();
    await textOf(page.locator('main')).toContain('There is no such operation');
  });

  test('one that has succeeded since it was shown as failed is not deleted', async () => {
    const { gate, open: mend } = newGate(api);
    const id = await ended('fragile', { gate });
    const { page, press, dialog } = await open(`operations/${id}`);
    await press('Delete');
    mend();
    await api.post(`/v1/operations/${id}/retry`);
    await statusOf(id).toBe('succeeded');
    await press('Delete', dialog);
    await textOf(page.locator('body')).toContain('was kept, because it has changed, and is now succeeded.');
    await statusOf(id).toBe('succeeded');
  });

  test('a submit that reopens it shows its new input', async () => {
    const { gate, open: mend } = newGate(api);
    const id = await ended('single', { name: 'a', message: 'first try' });
    const { panel } = await open(`operations/${id}`);
    await textOf(panel('Input')).toContain('first try');
    mend();
    expect(await api.submit('single', { name: 'a', message: 'second try', gate })).toBe(id);
    await textOf(panel('Input')).toContain('second try');
  });

  test("looking at a result does not count as the caller's fetch", async () => {
    const id = await ended('once');
    const { keptUntil } = await api.operation(id);
    await textOf((await open(`operations/${id}`)).panel('Result')).toContain('only for the caller');
    // Once a later fetch has had its effect, the look would have had its own.
    const fetched = (await api.run('once')).headers.get('raincheck-operation');
    await expect.poll(async () => (await api.operation(fetched)).keptUntil < keptUntil).toBe(true);
    expect((await api.operation(id)).keptUntil).toBe(keptUntil);
  });

  test('the list is filtered, paged and acted on', async () => {
    await Promise.all(Array.from({ length: 52 }, () => api.submit('untaken')));
    const { page, press, dialog, toast } = await open('operations');
    const rows = expect.poll(() => page.locator('tbody tr').count());
    await page.getByLabel('Task', { exact: true }).selectOption('untaken');
    await page.waitForURL(/task=untaken/);
    await page.getByRole('link', { name: 'queued 52' }).click();
    await page.getByRole('link', { name: 'Older' }).click();
    await rows.toBe(2);
    await page.getByLabel('Select all').check();
    await press('Cancel 2');
    await press('Cancel', dialog);
    await textOf(toast).toBe('Canceled 2 operations.');
    await textOf(page.locator('main')).toContain('No operations match');
    await page.getByRole('link', { name: 'Newest' }).click();
    await rows.toBe(50);
  });

  test("the form has the schema's fields, tells of a refusal, and leads to the result and its file", async () => {
    const { page, panel, press } = await open('submit?task=greet');
    await page.getByLabel('name').fill('Ada');
    await page.getByLabel('times').fill('9007199254740993');
    await press('Submit greet');
    await textOf(page.getByRole('alert')).toContain('9007199254740993');
    await page.getByLabel('times').fill('2');
    await page.getByLabel('tone').selectOption('curt');
    await page.getByLabel('tags').fill('["a"]');
    await press('Submit greet');
    const [download] = await Promise.all([page.waitForEvent('download'), panel('Files').getByText('Ada.txt').click()]);
    expect(readFileSync(await download.path(), 'utf8')).toBe('Hello, Ada');

    await page.getByRole('link', { name: 'Submit a copy' }).click();
    const copy = await page.getByLabel('Input, as JSON').inputValue();
    expect(JSON.parse(copy)).toEqual({ name: 'Ada', times: 2, tone: 'curt', tags: ['a'] });
  });

  test('a submit whose answer was lost is not stored twice', async () => {
    const { page, panel, press } = await open('submit?task=yearly');
    await page.route('**/v1/tasks/yearly', (route) => route.fetch().then(() => route.abort()), { times: 1 });
    await press('Submit yearly');
    await textOf(page.getByRole('alert')).toContain('may have been stored');
    await press('Submit yearly');
    await panel('Result').waitFor();
    expect((await api.get('/v1/operations?task=yearly')).body.operations).toHaveLength(1);
  });

  test.each([
    ['text', 'x'.repeat(9_000_000)],
    ['list', Array.from({ length: 500_000 }, (_, n) => ({ n }))],
  ])('only the start of a huge %s is drawn, and all of it downloads', async (_, input) => {
    const { page, panel, press, requests } = await open(`operations/${await ended('echo', input)}`);
    await press('Show more', panel('Result'));
    await textOf(panel('Input')).toContain('only its start');
    expect(await page.evaluate(() => document.body.textContent.length)).toBeLessThan(120_000);
    expect(await page.locator('*').count()).toBeLessThan(5000);
    const [download] = await Promise.all([page.waitForEvent('download'), press('Download the result')]);
    expect(readFileSync(await download.path(), 'utf8') === JSON.stringify(input)).toBe(true);
    expect(requests.filter((url) => /include=input|results/.test(url))).toHaveLength(2);
  });
});

describe.skipIf(!findChromium())('the page', () => {
  test('is worked by keyboard alone', async () => {
    const { gate, open: mend } = newGate(api);
    const [older, newer] = [
      await ended('fragile', { gate, code: 'keys' }),
      await ended('fragile', { gate, code: 'keys' }),
    ];
    const { page, panel, dialog, toast } = await open('operations?code=keys');
    const type = async (...keys: string[]) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await page.getByTitle(older).waitFor();
    mend();
    await type('j', 'j', 'k', 'x');
    await textOf(panel('Newest first')).toContain('1 selected');
    // Back past the row's box and "Select all", to "Delete 1". Enter alone must not agree to the question.
    await type('Shift+Tab', 'Shift+Tab', 'Shift+Tab', 'Enter');
    await textOf(dialog).toContain('Delete 1 operation?');
    await type('Enter');
    await dialog.waitFor({ state: 'detached' });
    await type('Shift+Tab', 'Enter');
    await textOf(toast).toBe('Retried 1 operation.');
    await statusOf(newer).toBe('succeeded');

    await type('/');
    await page.keyboard.type(`id=${older.toUpperCase()} failed\n`);
    await textOf(panel('Error')).toContain('keys');
    await type('g', 'w');
    await panel('Live workers').waitFor();
    expect(await page.title()).toBe('Workers · Raincheck');
    await type('?');
    await textOf(dialog).toContain('Next and previous row');
    await type('Escape');
    await dialog.waitFor({ state: 'detached' });
  });

  test("shows users' markup as text, and on a phone keeps it within the screen", async () => {
    const markup = `<img src=x onerror=alert(1)><b id=made>${'W'.repeat(70)}</b>`;
    const lure = { name: 'lure', type: 'text/plain', size: 1, url: '../../../v1/files/../../healthz' };
    await api.submit('echo', {}, { 'raincheck-sender': markup, 'raincheck-sequence': '2' });
    const places = [
      `operations/${await ended('echo', { [markup]: markup, lure })}`,
      `operations/${await ended('greet', { name: markup })}`,
      `operations/${await ended('fragile', { message: markup })}`,
      `operations/${await ended('ledger', { key: markup, code: 'odd', message: markup })}`,
      `operations/${await api.submit('slow', { gate: newGate(api).gate, message: markup })}`,
      `operations?${new URLSearchParams({ code: markup })}`,
      ...['operations', 'trouble', 'tasks/ledger', ''],
    ];
    const { page } = await open('workers', { viewport: { width: 360, height: 740 } });
    for (const place of places) {
      await page.goto(`${api.url}/dashboard#/${place}`);
      await page.reload();
      await textOf(page.locator('main')).toContain('<img src=x onerror=alert(1)>');
      await expect.poll(() => page.getByText('Loading…').count()).toBe(0);
      expect(await page.locator('main img, #made, a[href$=healthz]').count(), place).toBe(0);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), place).toBe(360);
    }
  });

  test("follows the system's theme, until told otherwise", async () => {
    const { page, press } = await open('', { colorScheme: 'dark' });
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    expect(await background()).toBe('rgb(13, 16, 21)');
    await press('Switch between light and dark');
    await page.reload();
    expect(await background()).toBe('rgb(245, 246, 248)');
  });

  test('asks nothing while its tab is hidden', async () => {
    const { page, panel } = await open('workers');
    await page.clock.install();
    await page.reload();
    await panel('Live workers').waitFor();
    /** A headless tab is never really hidden. This answers how many calls were made since it was hidden. */
    const setHidden = (hidden: boolean) =>
      page.evaluate((value) => {
        Object.defineProperty(document, 'hidden', { value, configurable: true });
        if (value) {
          const { fetch } = globalThis;
          Object.assign(globalThis, { calls: 0, fetch: (...call) => ++globalThis.calls && fetch(...call) });
        }
        document.dispatchEvent(new Event('visibilitychange'));
        return globalThis.calls;
      }, hidden);
    await setHidden(true);
    await page.clock.runFor(600_000);
    expect(await page.evaluate(() => globalThis.calls)).toBe(0);
    expect(await setHidden(false)).toBe(1);
  });
});
