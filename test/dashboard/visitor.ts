import { join } from 'node:path';
import type { Browser, BrowserContextOptions, Locator } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';
import { fileScope } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';
import { findChromium, startBrowser } from '../services/browser.js';

export const TASKS = join(ROOT, 'test/dashboard/tasks.ts');
export const ALL_BUT_UNTAKEN = ['--only', 'echo,once,yearly,greet,slow,nested,fragile,single,ledger'];

export const textOf = (locator: Locator) => expect.poll(async () => (await locator.allInnerTexts()).join('\n'));

/** One browser for a file. Every visit fails its test on a script's error, a CSP violation or an outside request. */
export function sharedBrowser() {
  let browser: Browser;
  const { defer, cleanUp } = fileScope();
  beforeAll(async () => {
    if (findChromium()) browser = await startBrowser(defer);
  });
  afterAll(cleanUp);

  return async (url: string, options?: BrowserContextOptions) => {
    const context = await browser.newContext(options);
    const faults: string[] = [];
    const requests: string[] = [];
    await context.exposeFunction('reportViolation', (what) => faults.push(`CSP: ${what}`));
    await context.addInitScript(() => {
      addEventListener('securitypolicyviolation', (event) => globalThis.reportViolation(event.violatedDirective));
    });
    context.on('weberror', (error) => faults.push(`${error.error().stack}`));
    context.on('request', (request) => requests.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
      expect(requests.filter((each) => !each.startsWith(url.replace(/dashboard.*/, '')))).toEqual([]);
    });
    const page = await context.newPage();
    await page.goto(url);
    return {
      page,
      requests,
      panel: (name: string) => page.getByRole('region', { name, exact: true }),
      press: (name: string, within: Locator = page.locator('body')) =>
        within.getByRole('button', { name, exact: true }).click(),
      dialog: page.getByRole('dialog'),
      toast: page.getByRole('status'),
    };
  };
}
