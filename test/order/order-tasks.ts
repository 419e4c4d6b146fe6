/** Tasks for the tests of order and scheduling. Each start and end is written to a journal in the deployment's folder. */
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { task } from 'raincheck';

/** The input says what to do: which attempts crash or throw, a file `gate` to wait for, and a file `cure` to need. */
async function run({ label, gate, cure, crashes = 0, throws = 0, ms = 0 }, ctx) {
  const record = (event) =>
    appendFileSync('journal', `${JSON.stringify({ event, id: ctx.id, label, worker: process.ppid })}\n`);
  record('start');
  while (gate && !existsSync(gate)) await sleep(10);
  await sleep(ms);
  record('end');
  if (ctx.attempt <= crashes) process.exit(1);
  if (ctx.attempt <= throws || (cure && !existsSync(cure))) throw new Error('It broke.');
  return label;
}

const define = (name, options = {}) => task({ name, backoff: '30ms', ...options, run });
const key = (input) => input.key;

export const serial = define('serial', { order: { key, mode: 'serial' } });
export const lenient = define('lenient', { retries: 0, order: { key, mode: 'serial' } });
export const strict = define('strict', { retries: 0, order: { key, mode: 'serial', onFailure: 'block' } });
export const text = define('text', { order: { stream: 'room', key, mode: 'results' } });
export const photo = define('photo', {
  retries: 0,
  order: { stream: 'room', key, mode: 'results', onFailure: 'block' },
});
export const keyed = define('keyed', { order: { key: (input) => input.site.host, mode: 'results' } });
export const identified = define('identified', { identity: (input) => input.site.host });

export const single = define('single', { maxRunning: 1 });
export const triple = define('triple', { maxRunning: 3 });
export const metered = define('metered', { rateLimit: { max: 3, per: '400ms' } });
export const bounded = define('bounded', { maxQueued: 2 });
export const tick = define(
  'tick',
  process.env.TICKS && { schedule: { cron: process.env.TICKS, input: { label: 'tock' } } },
);
export const hourly = define('hourly', { rateLimit: { max: 1, per: '1h' } });
export const moving = define('moving', {
  retries: 0,
  identity: (input) => input.label,
  order: { key, mode: 'serial', onFailure: 'block' },
});
