import { task } from '../../../dist/index.js';
import { handle, TASK } from '../workload.mjs';

export const KEEP_BRIEFLY_S = 10;
export const LONG_SLEEP_MS = 30 * 24 * 3600 * 1000;

const ordered = (name, mode, keys) => task({ name, order: { key: ({ n }) => `${n % keys}`, mode }, run: handle });

export const double = task({ name: TASK, run: handle });
/** For round trips on a prefilled store. The backlog belongs to another task, so this task's worker leaves it alone. */
export const plain = task({ name: 'plain', run: handle });
export const brief = task({ name: 'brief', keepFor: `${KEEP_BRIEFLY_S}s`, run: handle });
/** With 64 requests in flight over 32 keys, each operation waits for the previous one with the same key. */
export const crowded = ordered('crowded', 'serial', 32);
export const serial = ordered('serial', 'serial', 1000);
export const scattered = ordered('scattered', 'serial', 100_000);
export const results = ordered('results', 'results', 1000);
export const once = task({ name: 'once', guarantee: 'exactly-once', run: handle });
/** The handler writes no rows, so this task measures only the overhead of `ctx.transaction`. */
export const transacted = task({
  name: 'transacted',
  guarantee: 'exactly-once',
  run: (input, ctx) => ctx.transaction(() => handle(input)),
});

/** One operation at a time for each key. */
export const gated = task({ name: 'gated', perKey: { key: ({ key }) => key, maxActive: 1 }, run: handle });
export const hidden = task({ name: 'hidden', internal: true, run: handle });
export const weigh = task({
  name: 'weigh',
  uploads: { file: '50gb' },
  async run(_input, ctx) {
    let size = 0;
    for await (const chunk of await ctx.open(ctx.uploads.file)) size += chunk.length;
    return size;
  },
});

/** Waits for what its input names, if anything. The step has the same name. */
export const patient = task({
  name: 'patient',
  async run(input, ctx) {
    if (input.waitsFor === 'sleep') await ctx.sleep('sleep', `${LONG_SLEEP_MS}ms`);
    if (input.waitsFor === 'signal') return handle(await ctx.waitFor('signal'));
    return handle(input);
  },
});

/** Returns how many of its children's results are right and in the right place. */
export const parent = task({
  name: 'parent',
  async run({ count, concurrency }, ctx) {
    const inputs = Array.from({ length: count }, (_, n) => ({ n }));
    const results = await ctx.map('children', double, inputs, { concurrency });
    return { right: results.filter(({ doubled }, n) => doubled === n * 2).length };
  },
});
