import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import * as v from 'valibot';
import { z } from 'zod';

const PIXEL = Buffer.from('89504e470d0a1a0a', 'hex');

const secret = task({
  name: 'secret',
  internal: true,
  signals: { go: z.boolean() },
  run: (_, ctx) => ctx.waitFor('go'),
});

export const tasks = [
  task({
    name: 'greet',
    description: 'Writes a card.',
    input: z.object({ name: z.string().min(1) }),
    output: z.object({ text: z.string(), card: z.any(), picture: z.any() }),
    run: async ({ name }, ctx) => ({
      text: `Hello, ${name}!`,
      card: await ctx.file('my card.txt', `Hello, ${name}!`),
      picture: await ctx.file('face.png', PIXEL),
    }),
  }),
  task({ name: 'echo', run: (input) => input }),
  task({ name: 'text:upper', input: z.string(), output: z.string(), run: (text) => text.toUpperCase() }),
  task({ name: 'a:b', run: () => 'colon' }),
  task({ name: 'a_b', run: () => 'underscore' }),
  task({ name: 'length', input: v.array(v.number()), run: (numbers) => numbers.length }),
  task({ name: 'file', run: ({ size }, ctx) => ctx.file('big.bin', Buffer.alloc(size)) }),
  secret,
  task({ name: 'delegate', run: (_, ctx) => ctx.submit('child', secret, {}) }),
  task({ name: 'brief', keepAfterFetch: '1m', run: () => ({ ok: true }) }),
  task({ name: 'charge', guarantee: 'exactly-once', input: z.object({}).strict(), run: (_, ctx) => ({ id: ctx.id }) }),
  task({
    name: 'fail',
    retries: 0,
    output: z.object({ never: z.string() }),
    run({ crash }) {
      throw crash ? new Error('password=hunter2') : new TaskError('no_stock', 'There are none left.');
    },
  }),
  task({
    name: 'import',
    input: z.object({ label: z.string() }),
    uploads: { csv: '1kb' },
    async run({ label }, ctx) {
      const { name, type } = ctx.uploads.csv;
      return {
        label,
        name,
        type,
        hex: Buffer.concat(await (await ctx.open(ctx.uploads.csv)).toArray()).toString('hex'),
      };
    },
  }),
  /** Runs until the file `gate` exists. */
  task({
    name: 'slow',
    input: z.object({ gate: z.string() }),
    output: z.object({ attempt: z.number() }),
    async run({ gate }, ctx) {
      ctx.progress({ done: 1, total: 2, message: 'half way' });
      while (!existsSync(gate)) await sleep(10, undefined, { signal: ctx.signal });
      return { attempt: ctx.attempt };
    },
  }),
  task({
    name: 'order',
    signals: { approval: z.object({ ok: z.boolean(), lines: z.array(z.number()).optional() }).describe('Ship it?') },
    run: async (_, ctx) => ({ approval: await ctx.waitFor('approval') }),
  }),
  task({
    name: 'pair',
    signals: { left: z.number(), right: z.string() },
    run: (_, ctx) => Promise.all([ctx.waitFor('left'), ctx.waitFor('right')]),
  }),
  task({
    name: 'coupon',
    signals: { code: z.string().regex(/^[A-Z]{3}$/) },
    run: async (_, ctx) => ({ code: await ctx.waitFor('code') }),
  }),
  /** Has a stop button from the start, and asks for `approval` once an admin has sent `go`. */
  task({
    name: 'stoppable',
    signals: { stop: z.boolean(), approval: z.boolean() },
    run: (_, ctx) => Promise.race([ctx.waitFor('stop'), ctx.waitFor('go').then(() => ctx.waitFor('approval'))]),
  }),
  task({ name: 'nothing', output: z.object({ a: z.string() }).optional(), run: () => undefined }),
  task({ name: 'gaps', output: z.array(z.string().optional()), run: () => ['a', undefined] }),
  task({ name: 'long', run: ({ length }) => 'é'.repeat(length) }),
  task({ name: 'zeros', run: ({ size }, ctx) => ctx.file('zeros.txt', Buffer.alloc(size)) }),
  task({ name: 'attach', uploads: { scan: { max: '1kb', optional: ({ signed }) => !signed } }, run: () => null }),
  /** Waits for a signal that only an admin may send. */
  task({ name: 'invoice', signals: { note: z.string() }, run: (_, ctx) => ctx.waitFor('paid') }),
];
