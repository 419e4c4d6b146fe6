import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import { z } from 'zod';

export const echo = task({ name: 'echo', run: (input) => input });
export const untaken = task({ name: 'untaken', run() {} });
export const once = task({ name: 'once', keepAfterFetch: '1h', run: () => 'only for the caller' });
export const yearly = task({ name: 'yearly', schedule: { cron: '0 0 29 2 *', timezone: 'Europe/Oslo' }, run() {} });

export const greet = task({
  name: 'greet',
  input: z.object({
    name: z.string().min(1),
    times: z.number().optional(),
    tone: z.enum(['warm', 'curt']).default('warm'),
    tags: z.array(z.string()).optional(),
  }),
  run: async (input, ctx) => ({ ...input, card: await ctx.file(`${input.name}.txt`, `Hello, ${input.name}`) }),
});

/** Runs until its gate opens. */
export const slow = task({
  name: 'slow',
  async run({ gate, message }, ctx) {
    ctx.progress({ done: 1, total: 4, message });
    ctx.log('<i>At the gate</i>');
    while (!existsSync(gate)) await sleep(10, undefined, { signal: ctx.signal });
    return 'through';
  },
});

/** Waits for a child, which waits for a signal. */
export const nested = task({
  name: 'nested',
  run: ({ isChild }, ctx) =>
    isChild ? ctx.waitFor('go', { timeout: '1h' }) : ctx.call('child', nested, { isChild: true }),
});

/** These fail until their gate opens. */
function failUntilOpen({ gate = '', code, message = 'It broke.' }) {
  if (!existsSync(gate)) throw code ? new TaskError(code, message) : new Error(message);
}
export const fragile = task({ name: 'fragile', retries: 1, backoff: 1, run: failUntilOpen });
export const single = task({ name: 'single', retries: 0, identity: ({ name }) => name, run: failUntilOpen });
export const ledger = task({
  name: 'ledger',
  order: { key: ({ key }) => key, mode: 'serial', onFailure: 'block' },
  run: failUntilOpen,
});
