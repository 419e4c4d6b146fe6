import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apiAt } from '../rig/api.js';
import { launch, ROOT, untilTestEnds } from '../rig/process.js';
import { findChromium, startBrowser } from '../services/browser.js';

test.skipIf(!findChromium())(
  'the page ends with one answer through a 429 and a break, and says why it waits',
  async () => {
    const app = launch([], { cli: join(ROOT, 'examples/completions/server.mjs'), env: { PORT: '0' } });
    const page = await (await startBrowser(untilTestEnds)).newPage();
    const [url] = await app.printed(/http:\/\/[\d.:]+/);
    await page.goto(url);
    const status = () => page.locator('output').textContent();
    const press = (name: string) => page.getByRole('button', { name }).click();
    const { token } = (await apiAt(url).post('/token?as=demo-free', {})).body;
    const askAsFree = (headers = {}) =>
      apiAt(url, { authorization: `Bearer ${token}` }).post('/jobs/v1/tasks/complete', { prompt: 'Hi' }, headers);

    // The stand-in answers its first call, refuses the second, and breaks off the third.
    expect((await askAsFree({ prefer: 'wait=60' })).body.text).toMatch(/^Stand-in answer/);
    await page.getByLabel('Demo sign-in').selectOption('demo-paid');
    await page.getByLabel('Prompt').fill('<i>Hi</i>');
    const [events] = await Promise.all([page.waitForRequest(/\/events\?/), press('Ask')]);
    await expect.poll(status).toBe('Done.');
    const headers = { authorization: events.headers().authorization };
    const read = async (path: string) => (await fetch(events.url().replace(/\/events.*/, path), { headers })).json();
    const { text } = await read('/result');
    expect(await read('')).toMatchObject({ attempt: 3 });
    expect(text).toContain('<i>Hi</i>');
    expect(await page.locator('#answer').textContent()).toBe(text);

    // These are several minutes' worth for the free plan.
    await Promise.all(Array.from({ length: 20 }, () => askAsFree()));
    await page.getByLabel('Demo sign-in').selectOption('demo-free');
    await press('Ask');
    await expect.poll(status).toMatch(/^Waiting: you are at the limit of your plan\. Expect the answer by \d/);
    await press('Stop');
    await expect.poll(status).toBe('Stopped.');
  },
);
