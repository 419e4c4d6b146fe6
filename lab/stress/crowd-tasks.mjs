import { appendFileSync } from 'node:fs';
import { task } from '../../dist/index.js';

export const MANY = 500;
/** Handlers append `[time of the first, time of the last]` here, once they have run a whole crowd. */
export const SPAN_FILE = 'span';

let ran = 0;
let firstAt;

/** `of` is the size of the crowd. */
function count({ of }) {
  firstAt ??= Date.now();
  if (++ran === of) appendFileSync(SPAN_FILE, JSON.stringify([firstAt, Date.now()]));
}

export const many = Array.from({ length: MANY }, (_, n) => task({ name: `task-${n}`, run: count }));

export const sleeper = task({
  name: 'sleeper',
  async run(input, ctx) {
    await ctx.sleep('until', new Date(input.until));
    count(input);
  },
});

/** Returns how late it is. */
export const punctual = task({
  name: 'punctual',
  async run({ until, sleeps }, ctx) {
    if (sleeps) await ctx.sleep('until', new Date(until));
    return Date.now() - until;
  },
});

export const ordered = task({ name: 'ordered', order: { key: ({ key }) => key, mode: 'results' }, run: () => null });

export const talker = task({
  name: 'talker',
  async run({ key }, ctx) {
    ctx.emit(key);
    if (key === 'idle') await ctx.waitFor('never');
  },
});

export const brief = task({ name: 'brief', keepFor: '1ms', run: () => null });
