/** The tasks of the stored fixtures. What they keep is kept for as long as Raincheck allows. */
import { text } from 'node:stream/consumers';
import { TaskError, task } from 'raincheck';

/** While a fixture is being made, work can hang or fail. Once it is opened again, all of it succeeds. */
async function run({ label, hangs, fails, file }, ctx) {
  if (process.env.MAKING_FIXTURE && fails) throw new TaskError('broken', 'It broke.');
  if (process.env.MAKING_FIXTURE && hangs) {
    ctx.progress({ done: 1, total: 2 });
    await new Promise(() => undefined);
  }
  return file ? { label, file: await ctx.file('note.txt', file) } : { label };
}

const define = (name, options = {}) => task({ name, keepFor: '100y', ...options, run });

export const plain = define('plain');
export const paused = define('paused');
export const shared = define('shared', { identity: ({ label }) => label });
export const serial = define('serial', { order: { key: () => 'room', mode: 'serial', onFailure: 'block' } });
export const part = define('part');
export const limited = define('limited', { perKey: { key: () => 'one', maxActive: 1 } });

/** It sleeps with its output stored, and then emits the same again before it goes on. */
export const uploading = task({
  name: 'uploading',
  keepFor: '100y',
  uploads: { note: '1kb' },
  tags: () => ['kept'],
  async run({ sleeps }, ctx) {
    ctx.log('Began.');
    ctx.emit(await text(await ctx.open(ctx.uploads.note)));
    await ctx.sleep('nap', sleeps);
    ctx.emit('woke');
  },
});

/** Its step's value shows whether the step ran while the fixture was being made, and never again. */
export const flow = task({
  name: 'flow',
  keepFor: '100y',
  async run({ sleeps }, ctx) {
    const made = await ctx.step('first', () => Boolean(process.env.MAKING_FIXTURE));
    if (sleeps) await ctx.sleep('nap', sleeps);
    const inputs = sleeps ? [] : [{ label: 'admitted' }, { label: 'unadmitted' }];
    return { made, parts: await ctx.map('parts', part, inputs, { concurrency: 1 }) };
  },
});
