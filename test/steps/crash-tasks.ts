/** Tasks whose worker is killed or frozen, or loses its store. */
import { task } from 'raincheck';
import { awaitKill, note, waitAtGate } from './notes.js';

/** The most children that `spawns` starts while it waits to be killed. */
const UNTIL_KILLED = 200;

export const spawned = task({ name: 'spawned', run: (_, { id }) => id });

export const interrupted = task({
  name: 'interrupted',
  async run(_, ctx) {
    const file = await ctx.step('stored', () => note(ctx, 'stored') && ctx.file('receipt.txt', 'paid'));
    await ctx.step('cut short', () => note(ctx, 'cut short') && awaitKill(ctx));
    return file;
  },
});

/** The first attempt starts children one after another, so that a kill finds it in the middle of starting one. */
export const spawns = task({
  name: 'spawns',
  async run({ gate }, ctx) {
    if (ctx.attempt === 1) await waitAtGate(ctx, gate);
    const total = ctx.attempt === 1 ? UNTIL_KILLED : await ctx.waitFor('total');
    const ids = [];
    for (let index = 0; index < total; index++) {
      const { id } = await ctx.submit(note(ctx, `child ${index}`), spawned);
      ids.push(id);
    }
    await awaitKill(ctx);
    return ids;
  },
});

/** The step keeps its first attempt from being suspended. */
export const awaitsChildren = task({
  name: 'awaits-children',
  async run(_, ctx) {
    const [one, several] = await Promise.all([
      ctx.call('one', 'listens', {}),
      ctx.map('several', 'listens', [{}, {}]),
      ctx.step('work', () => awaitKill(ctx)),
    ]);
    return [one, ...several];
  },
});

/** In these two, each attempt has a gate of its own. */
export const storesLate = task({
  name: 'stores-late',
  run: ({ gate }, ctx) =>
    ctx.step('work', async () => {
      await waitAtGate(ctx, `${gate}${ctx.attempt}`);
      return note(ctx, `attempt ${ctx.attempt}`);
    }),
});

export const startsLate = task({
  name: 'starts-late',
  async run({ gate }, ctx) {
    await waitAtGate(ctx, `${gate}${ctx.attempt}`);
    const children = [ctx.submit('submitted', spawned), ctx.call('called', spawned)];
    note(ctx, `attempt ${ctx.attempt}`);
    const [{ id }, called] = await Promise.all(children);
    return [id, called];
  },
});
