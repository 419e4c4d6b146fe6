import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { apiAt } from '../rig/api.js';
import { launch, ROOT, untilTestEnds } from '../rig/process.js';
import { findChromium, startBrowser } from '../services/browser.js';

test.skipIf(!findChromium())('the page imports a file in parts with a token, and shows its text as text', async () => {
  const app = launch([], {
    cli: join(ROOT, 'examples/import/server.mjs'),
    env: { PORT: '0', IMPORT_PART_BYTES: '80' },
  });
  const page = await (await startBrowser(untilTestEnds)).newPage();
  const [url] = await app.printed(/http:\/\/[\d.:]+/);
  await page.goto(url);
  const status = () => page.locator('output').textContent();
  async function upload(buffer: Buffer) {
    await page.getByLabel('CSV file').setInputFiles({ name: 'contacts.csv', mimeType: 'text/csv', buffer });
    await page.getByRole('button', { name: 'Import' }).click();
  }

  await upload(readFileSync(join(ROOT, 'examples/import/public/sample.csv')));
  await expect.poll(status).toBe('Imported 3 and rejected 2. Columns left out: Team.');
  expect(await page.locator('progress').getAttribute('value')).toBe('1');
  const link = page.getByText('Download the rejected rows');
  const [download] = await Promise.all([page.waitForEvent('download'), link.click()]);
  expect(download.suggestedFilename()).toBe('rejected-rows.csv');
  expect(readFileSync(await download.path(), 'utf8')).toMatch(/\n"5";"The email.*'=1\+1.*\r\n"6";"The name/);

  await upload(Buffer.from('<i>email</i>,name\n'));
  await expect.poll(status).toMatch(/^The first row has no column named "email". It has "<i>email<\/i>"/);
  expect(await link.isVisible()).toBe(false);

  expect((await apiAt(url).get('/jobs/v1/operations')).status).toBe(401);
  expect((await app.stop()).code).toBe(0);
});
