/** Parents and their children. */
import { once } from 'node:events';
import { TaskError, task } from 'raincheck';
import { note } from './notes.js';

export const identifies = task({ name: 'identifies', run: (_, { id }) => id });
export const square = task({ name: 'square', run: (n) => n * n });

export const sumsSquares = task({
  name: 'sums-squares',
  run: async (numbers, ctx) => (await ctx.map('squares', square, numbers)).reduce((sum, each) => sum + each),
});

/** A map wakes its parent only when the last child ends, so a child that waits keeps the others' results unread. */
export const kept = task({ name: 'kept', run: ({ waits }, ctx) => (waits ? ctx.waitFor('go') : ctx.id) });
export const fleeting = task({
  name: 'fleeting',
  keepFor: 0,
  run: ({ waits, parent }, ctx) => (waits ? ctx.waitFor('go') : note({ id: parent }, ctx.id)),
});

export const maps = task({
  name: 'maps',
  run: ({ child, waits }, ctx) =>
    ctx.map(
      'each',
      child,
      waits.map((each) => ({ waits: each, parent: ctx.id })),
    ),
});

export const prints = task({ name: 'prints', keepFor: 0, run: (text, ctx) => ctx.file('page.txt', text) });
export const forwards = task({ name: 'forwards', keepFor: 0, run: (text, ctx) => ctx.call('print', prints, text) });

/** Its result links to the file of `child`. The `fleeting` child ends later, so its removal shows that a sweep has run. */
export const links = task({
  name: 'links',
  async run({ child }, ctx) {
    const file = await ctx.call('file', child, 'Some text.');
    return { file, marker: await ctx.call('marker', fleeting, { parent: ctx.id }) };
  },
});

export const busy = task({
  name: 'busy',
  async run(_, ctx) {
    note(ctx, 'began');
    await once(ctx.signal, 'abort');
    note(ctx, 'told to stop');
  },
});

export const branch = task({
  name: 'branch',
  run: (_, ctx) =>
    Promise.all([
      ctx.call('running', busy),
      ctx.call('delayed', identifies, {}, { delay: '1h' }),
      ctx.call('waiting', kept, { waits: true }),
    ]),
});

/** It ends as the signal `end` says, while its child and grandchildren are live. */
export const trunk = task({
  name: 'trunk',
  async run(_, ctx) {
    await ctx.submit('detached', kept, { waits: true });
    const ending = await Promise.race([ctx.call('branch', branch), ctx.waitFor('end')]);
    if (ending === 'failed') throw new TaskError('gave_up', 'It gave up.');
  },
});
