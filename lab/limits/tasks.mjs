/** Each handler takes `{ size }`, and most return the size that they measured for themselves. */
import { setImmediate as nextTurn } from 'node:timers/promises';
import { remote, task } from 'raincheck';
import { z } from 'zod';

const MB = 2 ** 20;
const text = (length) => 'x'.repeat(length);
const times = (length, make) => Array.from({ length }, (_, index) => make(index));
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);
const sized = (name, run, options) => task({ name, retries: 0, ...options, run: ({ size }, ctx) => run(size, ctx) });

export const echo = sized('echo', (size) => size);
export const long = sized('long', text);
export const far = task({ name: 'far', run: remote() });

/** The sleep makes the handler run again, so the result comes from what was stored. */
const replayed = (name, run) =>
  sized(name, async (size, ctx) => {
    const result = await run(size, ctx);
    await ctx.sleep('sleep', '300ms');
    return result;
  });

/** With the sleep, it has `size` steps. */
export const steps = replayed('steps', async (size, ctx) => {
  let right = 1;
  for (let n = 1; n < size; n++) if ((await ctx.step(`step ${n}`, () => n)) === n) right++;
  return right;
});
export const stepName = replayed('step-name', (size, ctx) => ctx.step(text(size), () => size));

/** A little under a megabyte, to leave room for the record around it. */
const NEARLY_MB = MB - 1000;
export const stepValues = replayed('step-values', async (size, ctx) => {
  let length = 0;
  for (let n = 0; n < size; n++) length += (await ctx.step(`step ${n}`, () => text(NEARLY_MB))).length;
  return length / NEARLY_MB;
});
export const stepError = replayed('step-error', (size, ctx) =>
  ctx
    .step('throws', () => Promise.reject(Object.assign(new RangeError('No.'), { rows: times(size, () => text(1000)) })))
    .catch((error) => ({
      isSameClass: error instanceof RangeError,
      kb: sum(error.rows.map(({ length }) => length)) / 1000,
    })),
);
export const signals = sized('signals', async (size, ctx) => {
  const values = await Promise.all(times(size, (n) => ctx.waitFor(`signal-${n}`)));
  return sum(values.map(({ length }) => length)) / NEARLY_MB;
});
export const childResults = sized('child-results', async (size, ctx) => {
  const results = await ctx.map('map', long, Array(size).fill({ size: NEARLY_MB }));
  return sum(results.map(({ length }) => length)) / NEARLY_MB;
});
export const map = sized('map', async (size, ctx) => {
  const inputs = times(size, (n) => ({ size: n }));
  return (await ctx.map('map', echo, inputs)).filter((result, n) => result === n).length;
});
export const nested = sized(
  'nested',
  async (size, ctx) => size && 1 + (await ctx.call('next', nested, { size: size - 1 })),
);

/** Its JSON has `size` bytes. */
export const emitsOne = sized('emits-one', (size, ctx) => ctx.emit(text(size - 2)));
export const emitsMany = sized('emits-many', async (size, ctx) => {
  for (let n = 0; n < size; n++) {
    ctx.emit(n);
    if (n % 1000 === 0) await nextTurn();
  }
});
export const emitsKilobytes = sized('emits-kilobytes', (size, ctx) => {
  for (let n = 0; n < size; n++) ctx.emit(text(1022));
});
export const logsMany = sized('logs-many', (size, ctx) => {
  for (let n = 0; n < size; n++) ctx.log.info(`${n}`);
});
export const logsLong = sized('logs-long', (size, ctx) => ctx.log.info(text(size), { more: text(size) }));

export const longKey = sized('long-key', (size) => size, { perKey: { key: ({ size }) => text(size), maxActive: 1 } });
export const manyTags = sized('many-tags', (size) => size, { tags: ({ size }) => times(size, (n) => `tag-${n}`) });
export const longTag = sized('long-tag', (size) => size, { tags: ({ size }) => [text(size)] });

let active = 0;
/** Returns how many ran at once. The server has one handler process, which sees them all. */
async function countActive() {
  const seen = ++active;
  await nextTurn();
  active--;
  return seen;
}
export const gated = sized('gated', countActive, { perTenant: { maxActive: 2 } });

export const weigh = sized(
  'weigh',
  async (_, ctx) => {
    let length = 0;
    for await (const chunk of await ctx.open(ctx.uploads.file)) length += chunk.length;
    return length;
  },
  { uploads: { file: '256mb' } },
);
export const manyFiles = sized('many-files', (size, ctx) => Promise.all(times(size, (n) => ctx.file(`${n}.txt`, 'x'))));
export const oneFile = sized('one-file', (size, ctx) => ctx.file('one.txt', text(size)));

export const rows = task({
  name: 'rows',
  input: z.array(z.object({ n: z.number() })),
  run: (input) => input.filter(({ n }, index) => n === index % 10).length,
});
export const defaults = task({
  name: 'defaults',
  input: z.array(z.object({ note: z.string().default(text(NEARLY_MB)) })),
  run: (input) => input.filter(({ note }, index) => note.length === (index % 2) * NEARLY_MB).length,
});
