/** Tasks for the tests of guarantees. Each start is written to a journal in the deployment's folder. */
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import { z } from 'zod';

/** The input says what to do: wait for the file `gate`, then fail unless the file `cure` exists. */
async function run({ gate, cure, code, crash }, ctx) {
  appendFileSync('journal', `${ctx.id}\n`);
  if (crash) process.exit(1);
  while (gate && !existsSync(gate)) await sleep(20, undefined, { signal: ctx.signal });
  if (cure && !existsSync(cure)) throw code ? new TaskError(code, 'It was refused.') : new Error('It broke.');
  return { attempt: ctx.attempt };
}

const define = (name, options = {}) => task({ name, backoff: '1ms', ...options, run });
const inLedger = { order: { stream: 'ledger', key: ({ account }) => account, mode: 'serial' } };
const site = (input) => input.site.toLowerCase();

export const plain = define('plain');
export const single = define('single', { maxRunning: 1 });
export const debit = define('debit', { guarantee: 'exactly-once', ...inLedger });
export const credit = define('credit', { guarantee: 'exactly-once', ...inLedger });
export const typed = define('typed', { input: z.object({ cents: z.number() }) });
export const identified = define('identified', { identity: site });
export const ordered = define('ordered', { order: { key: site, mode: 'results' } });

export const once = define('once', { guarantee: 'at-most-once' });
export const onceEach = define('once-each', { guarantee: 'at-most-once', identity: site });
export const crasher = define('crasher', { retries: 0 });

export const mail = define('mail', { retries: 0 });
export const print = define('print', { retries: 0 });
export const revised = define('revised', { retries: Number(process.env.REVISED_RETRIES ?? 1) });

/** No worker in the tests takes `unstaffed`. */
export const unstaffed = define('unstaffed', { startWithin: '200ms' });
export const prompt = define('prompt', { startWithin: '2s', maxRunning: 1, retries: 1 });
export const slow = define('slow', { timeout: '200ms', retries: 1 });
export const fleeting = define('fleeting', { retries: 0, keepFailedFor: '1s' });
export const forgetful = define('forgetful', { retries: 0, keepFor: '100ms' });
