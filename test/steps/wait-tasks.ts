/** Tasks that store steps and wait. Most wait for the signal `go`, with which a test makes them replay. */
import { existsSync } from 'node:fs';
import { TaskError, task } from 'raincheck';
import { note, waitAtGate } from './notes.js';

export const echo = task({ name: 'echo', run: (input) => input });

export const listens = task({
  name: 'listens',
  async run({ gate }, ctx) {
    if (gate) await ctx.step('work', () => waitAtGate(ctx, gate));
    return ctx.waitFor('go');
  },
});

/** Its wait is stored, and it goes on with a step beside it. */
export const listensMeanwhile = task({
  name: 'listens-meanwhile',
  async run({ gate }, ctx) {
    note(ctx, 'began');
    const [signal] = await Promise.all([ctx.waitFor('go'), ctx.step('work', () => waitAtGate(ctx, gate))]);
    return signal;
  },
});

export const timesOut = task({
  name: 'times-out',
  async run(_, ctx) {
    note(ctx, (await ctx.waitFor('approval', { timeout: '50ms' })) ?? 'timed out');
    await ctx.waitFor('go');
  },
});

/** The loser comes first in each race, so it would win a replay that answered calls in the order they were made. */
export const races = task({
  name: 'races',
  async run({ gate }, ctx) {
    const slow = ctx.step('slow', () => waitAtGate(ctx, gate).then(() => 'slow'));
    const late = ctx.waitFor('late');
    const winners = [
      await Promise.race([slow, ctx.step('quick', () => 'quick')]),
      await Promise.race([late, ctx.sleep('nap', '1ms').then(() => 'nap')]),
    ];
    note(ctx, winners.join(' and '));
    const losers = await Promise.all([slow, late]);
    await ctx.waitFor('go');
    return { winners, losers };
  },
});

export const dated = task({
  name: 'dated',
  async run(_, ctx) {
    const value = await ctx.step('read', () => ({ at: new Date(0), unset: undefined }));
    note(ctx, { type: typeof value.at, at: value.at, keys: Object.keys(value) });
    await ctx.waitFor('go');
  },
});

class CardError extends RangeError {
  name = 'CardError';
  code = 'card_declined';
}

export const catches = task({
  name: 'catches',
  retries: 0,
  async run(_, ctx) {
    for (const thrown of [new CardError('Declined.'), new TaskError('sold_out', 'None left.')]) {
      const error = await ctx.step(thrown.code, () => Promise.reject(thrown)).catch((caught) => caught);
      const classes = [CardError, RangeError, TaskError].filter((each) => error instanceof each);
      note(ctx, { classes: classes.map(({ name }) => name), code: error.code, message: error.message });
    }
    await ctx.waitFor('go');
  },
});

export const guarded = task({
  name: 'guarded',
  async run(_, ctx) {
    try {
      return await ctx.waitFor('go');
    } catch {
      return note(ctx, 'catch');
    } finally {
      note(ctx, 'finally');
    }
  },
});

export const keepsFile = task({
  name: 'keeps-file',
  async run(_, ctx) {
    const early = await ctx.step('print', () => ctx.file('early.txt', `attempt ${ctx.attempt}`));
    await ctx.waitFor('go');
    const late = await ctx.step('print again', () => ctx.file('late.txt', `attempt ${ctx.attempt}`));
    await ctx.waitFor('finish');
    return { early, late };
  },
});

/** Its last step fails until the file `cure` exists. */
export const curable = task({
  name: 'curable',
  async run({ cure }, ctx) {
    await ctx.step('charge', () => note(ctx, 'charge'));
    const approval = await ctx.waitFor('approval');
    const child = await ctx.call('label', 'identifies');
    await ctx.step('ship', () => {
      note(ctx, 'ship');
      if (!existsSync(cure)) throw new TaskError('no_courier', 'No courier came.');
    });
    return { approval, child };
  },
});

const waits = {
  sleep: (ctx) => ctx.sleep('nap', '1h'),
  signal: (ctx) => ctx.waitFor('go'),
  children: (ctx) => ctx.call('child', listens, {}),
};
export const narrow = task({ name: 'narrow', maxQueued: 1, run: ({ waitsFor }, ctx) => waits[waitsFor](ctx) });

export const hurried = task({
  name: 'hurried',
  timeout: '2s',
  retries: 0,
  run: (_, ctx) => ctx.sleep('nap', '2500ms').then(() => 'rested'),
});
