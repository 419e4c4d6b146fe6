import { appendFileSync, existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import * as v from 'valibot';
import { z } from 'zod';
import { TaskError, task } from '../../dist/index.js';

/** Waits until a case creates the file `gate` in the server's working folder. */
async function untilGate(signal) {
  while (!existsSync('gate')) await sleep(100, undefined, { signal });
}

export const long = task({
  name: 'long',
  async run(_input, ctx) {
    appendFileSync('starts', '.');
    await untilGate(ctx.signal);
  },
});

export const gated = task({ name: 'gated', run: (input, ctx) => untilGate(ctx.signal).then(() => input) });

export const slow = task({ name: 'slow', maxQueued: 60, run: () => sleep(500) });

export const length = task({ name: 'length', run: (input) => JSON.stringify(input).length });

export const refused = task({ name: 'refused', run: () => Promise.reject(new TaskError('refused', 'It always is.')) });

export const unserved = task({ name: 'unserved', run: () => null });

export const text = task({ name: 'text', run: ({ bytes }) => 'x'.repeat(bytes) });

export const file = task({ name: 'file', run: ({ bytes }, ctx) => ctx.file('data.bin', Buffer.alloc(bytes)) });

/** One operation in ten fails its first attempt after storing its file, and is retried. */
export const report = task({
  name: 'report',
  keepFor: '10s',
  backoff: '100ms',
  async run({ n }, ctx) {
    ctx.progress({ done: 1, total: 2 });
    const link = await ctx.file('report.bin', Buffer.alloc(32_768, n));
    if (n % 10 === 0 && ctx.attempt === 1) throw new Error('This attempt was meant to fail.');
    return { n, link };
  },
});

export const wide = task({
  name: 'wide',
  order: { key: () => 'all', mode: 'serial' },
  run: () => 'x'.repeat(2 ** 20),
});

export const rows = [
  task({
    name: 'zod',
    input: z.object({ rows: z.array(z.object({ a: z.string(), b: z.number(), c: z.boolean() })) }),
    run: (input) => input.rows.length,
  }),
  task({
    name: 'valibot',
    input: v.object({ rows: v.array(v.object({ a: v.string(), b: v.number(), c: v.boolean() })) }),
    run: (input) => input.rows.length,
  }),
];
