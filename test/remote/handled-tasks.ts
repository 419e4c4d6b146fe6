/** The gateway serves this file too, with no worker of its own. */
import { appendFileSync } from 'node:fs';
import { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { createRaincheck, hooks, task } from 'raincheck';
import { z } from 'zod';

const note = (path: string, line: string) => appendFileSync(path, `${line}\n`);

export const double = task({ name: 'double', input: z.string().transform(Number), run: (n) => 2 * n });
export const reads = task({ name: 'reads', run: async (link, ctx) => text(await ctx.open(link, { start: 1 })) });

export const flow = task({
  name: 'flow',
  signals: { go: z.object({ by: z.string() }) },
  async run({ notes }, ctx) {
    ctx.emit('begun');
    const link = await ctx.step('file', () => {
      note(notes, 'file');
      return ctx.file('a.txt', Readable.from(['ab', 'c']));
    });
    await ctx.sleep('nap', 20);
    const doubled = await ctx.map('all', double, ['1', '2', '3']);
    const read = await ctx.call('read', reads, link);
    const { by } = await ctx.waitFor('go');
    ctx.log('approved');
    ctx.emit('done');
    return { doubled, read, by };
  },
});

export const lingers = task({
  name: 'lingers',
  run: (_, ctx) => Promise.race([ctx.waitFor('never'), sleep(100, 'own work')]),
});

const noted = (name: string, options) =>
  task({
    name,
    ...options,
    async run({ notes, size = 0 }, ctx) {
      const value = await ctx.step('only', () => note(notes, ctx.id) ?? ctx.id);
      ctx.emit(value);
      return value.padEnd(size);
    },
  });
export const once = noted('once', { guarantee: 'at-most-once' });
export const noRetries = noted('no-retries', { retries: 0 });

export const transacts = task({ name: 'transacts', run: (_, ctx) => ctx.transaction(() => 1) });
export const nests = task({
  name: 'nests',
  retries: 0,
  run: () => createRaincheck({ tasks: [double] }).submit(double, '1'),
});

export const ordered = task({ name: 'ordered', order: { key: () => 'k', mode: 'serial' }, run: () => null });
export const parent = task({ name: 'parent', retries: 0, run: (_, ctx) => ctx.submit('child', ordered) });

export const app = hooks({ onFailure: ({ task: name }) => console.log(`dead letter of ${name}`) });
