import { createHash } from 'node:crypto';
import { appendFileSync, existsSync, readFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { TaskError, task } from 'raincheck';
import { z } from 'zod';

async function passGate(gate, signal) {
  while (gate && !existsSync(gate)) await sleep(10, undefined, { signal });
}

export const echo = task({ name: 'echo', tags: (input) => input.tags, run: (input) => input });

export const shared = task({ name: 'shared', identity: () => 'all', run: () => 1 });

export const measure = task({
  name: 'measure',
  input: z.object({ note: z.string().optional() }),
  uploads: { csv: '20mb', extra: { max: '1kb', optional: true } },
  async run(input, ctx) {
    const hash = createHash('sha256');
    for await (const chunk of await ctx.open(ctx.uploads.csv)) hash.update(chunk);
    return { input, uploads: ctx.uploads, sha256: hash.digest('hex') };
  },
});

export const read = task({
  name: 'read',
  run: async ({ link, range }, ctx) => text(await ctx.open(link, range)),
});

export const square = task({
  name: 'square',
  input: z.object({ n: z.number(), gate: z.string().optional() }),
  async run({ n, gate }, ctx) {
    await passGate(gate, ctx.signal);
    if (n < 0) throw new TaskError('negative', 'No.', { cause: new Error('a secret') });
    return n * n;
  },
});

export const secret = task({
  name: 'secret',
  internal: true,
  order: { key: () => 'k', mode: 'serial' },
  run({ fails }) {
    if (fails) throw new TaskError('no', 'No.');
    return 'hidden';
  },
});

export const front = task({
  name: 'front',
  run: ({ inputs }, ctx) => ctx.map('parts', secret, inputs, { onFailure: 'continue' }),
});

/** Its plan is a file, so a test can change it for every process. */
export const planned = task({
  name: 'planned',
  backoff: '1ms',
  perTenant: { maxActive: (tenant) => JSON.parse(readFileSync('plans.json', 'utf8'))[tenant] },
  async run({ gate }, ctx) {
    appendFileSync('starts.txt', `${ctx.id}\n`);
    await passGate(gate, ctx.signal);
  },
});
