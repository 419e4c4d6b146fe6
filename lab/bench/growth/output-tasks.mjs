import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { task } from '../../../dist/index.js';

/** Milliseconds on a clock that all of a machine's processes share. */
export const now = () => Number(process.hrtime.bigint() / 1000n) / 1000;

/** Each value has its number, and the time at which it was due. So a handler that falls behind counts as lag. */
export const emits = task({
  name: 'emits',
  retries: 0,
  async run({ from, count, everyMs }, ctx) {
    for (let n = 0; n < count; n++) {
      const due = from + n * everyMs;
      while (due > now()) await sleep(due - now());
      ctx.emit(`${n} ${due.toFixed(2)} token`);
    }
  },
});

/** Resolves to how many turns of its loop it made. It yields now and then, as work with any I/O does. */
export const loops = task({
  name: 'loops',
  async run({ seconds, logs }, ctx) {
    let turns = 0;
    for (const until = now() + seconds * 1000; now() < until; await nextTurn()) {
      for (let line = 0; line < 100; line++, turns++) if (logs) ctx.log('Imported a row.', { row: turns });
    }
    return turns;
  },
});

export const short = task({
  name: 'short',
  run({ n, logs }, ctx) {
    if (logs) ctx.log('Doubled a number.', { n });
    return { doubled: n * 2 };
  },
});
