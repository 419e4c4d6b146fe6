/** Tasks for the tests of brokers. Each start and end is written to a journal in the deployment's folder. */
import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import { z } from 'zod';

/** The input says what to do: wait for the file `gate`, then throw if `flaky` and this is the first attempt. */
async function run(input, ctx) {
  appendFileSync('journal', `start ${ctx.id}\n`);
  while (input.gate && !existsSync(input.gate)) await sleep(20, undefined, { signal: ctx.signal });
  appendFileSync('journal', `end ${ctx.id}\n`);
  if (input.refuse) throw new TaskError('refused', 'It was refused.');
  if (input.flaky && ctx.attempt === 1) throw new Error('It broke.');
  return input.size ? 'x'.repeat(input.size) : input;
}

const key = (input) => input.key;
export const plain = task({ name: 'plain', backoff: '1ms', run });
export const once = task({ name: 'once', guarantee: 'at-most-once', run });
export const serial = task({ name: 'serial', backoff: '1ms', order: { key, mode: 'serial' }, run });
export const abreast = task({ name: 'abreast', order: { key, mode: 'results' }, run });
export const typed = task({ name: 'typed', input: z.object({ n: z.number() }), run });
export const brief = task({ name: 'brief', startWithin: '1500ms', run });
export const narrow = task({ name: 'narrow', maxQueued: 1, order: { key, mode: 'serial', stream: 'serial' }, run });
export const flow = task({
  name: 'flow',
  async run(_, ctx) {
    await ctx.step('first', () => run({}, ctx));
    return ctx.call('child', plain, await ctx.waitFor('go'));
  },
});
