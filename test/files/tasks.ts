import { task } from 'raincheck';

export { measure } from '../customers/tasks.js';
export { brief, file } from '../fixtures/rest-tasks.js';

/** Its first attempt stores one file, and hangs in the middle of another. */
export const stuck = task({
  name: 'stuck',
  backoff: '1ms',
  async run(_input, ctx) {
    async function* stalled() {
      yield Buffer.alloc(9 * 2 ** 20);
      await new Promise(() => {});
    }
    const file = await ctx.file('try.txt', `attempt ${ctx.attempt}`);
    if (ctx.attempt === 1) await ctx.file('never.bin', stalled());
    return { file };
  },
});

export const eager = task({
  name: 'eager',
  backoff: '1ms',
  run: async (_input, ctx) => ({ file: await ctx.file('try.txt', `attempt ${ctx.attempt}`) }),
});
