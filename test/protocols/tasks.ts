/** The task of the README, which the docs' examples call, beside those that the tests share. */
import { existsSync } from 'node:fs';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import { z } from 'zod';

export * from '../fixtures/rest-tasks.js';

export const greet = task({
  name: 'greet',
  input: z.object({ name: z.string() }),
  async run({ name }, ctx) {
    ctx.progress({ done: 1, total: 2, message: 'writing the card' });
    return { card: await ctx.file('card.txt', `Hello, ${name}!`) };
  },
});

/** A stream for each `key`. */
export const line = task({
  name: 'line',
  order: { key: ({ key }) => key, mode: 'results' },
  run({ text, size, refuse }) {
    if (refuse) throw new TaskError('refused', 'It was refused.');
    return size ? 'a'.repeat(size) : text;
  },
});

/** Answers with what it was sent. */
export const inspect = task({
  name: 'inspect',
  uploads: { data: '1mb', extra: { max: '1kb', optional: true } },
  async run(input, ctx) {
    const { name, type } = ctx.uploads.data;
    return {
      input,
      name,
      type,
      text: await readText(await ctx.open(ctx.uploads.data)),
      extra: ctx.uploads.extra?.size,
    };
  },
});

/** Its first attempt throws once the gate, if any, opens. That withdraws "draft", and `last` takes its place. */
export const revise = task({
  name: 'revise',
  backoff: 1,
  async run({ gate, last = 'final' }, ctx) {
    // This value looks like an operation that has ended.
    await ctx.step('first', () => ctx.emit({ status: 'failed' }));
    ctx.emit(ctx.attempt === 1 ? 'draft' : last);
    if (ctx.attempt > 1) return ctx.log(last, { last });
    while (gate && !existsSync(gate)) await sleep(10);
    throw new Error('Not yet.');
  },
});
