/** The tasks of the stored fixtures. What they keep is kept for as long as Raincheck allows. */
import { text } from 'node:stream/consumers';
import { hooks, TaskError, task } from 'raincheck';

const isMaking = () => Boolean(process.env.MAKING_FIXTURE);

/** While a fixture is being made, work can hang or fail. Once it is opened again, all of it succeeds. */
async function run({ label, hangs, fails, file }, ctx) {
  if (isMaking() && fails) throw new TaskError('broken', 'It broke.');
  if (isMaking() && hangs) {
    ctx.progress({ done: 1, total: 2 });
    await new Promise(() => undefined);
  }
  return file ? { label, file: await ctx.file('note.txt', file) } : { label };
}

const define = (name, options = {}) => task({ name, keepFor: '100y', ...options, run });

export const plain = define('plain');
/** It is full while a fixture is being made, so a broker's submit is deferred. */
export const paused = define('paused', { maxQueued: isMaking() ? 1 : undefined });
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
    const made = await ctx.step('first', isMaking);
    if (sleeps) await ctx.sleep('nap', sleeps);
    const inputs = sleeps ? [] : [{ label: 'admitted' }, { label: 'unadmitted' }];
    return { made, parts: await ctx.map('parts', part, inputs, { concurrency: 1 }) };
  },
});

/** Its default shows whether the input kept the value from its submit. */
const validate = (value) => ({ value: { pinned: isMaking(), ...value } });

export const filing = define('filing', { internal: true });
export const rated = define('rated', {
  order: { key: ({ label }) => label, mode: 'serial' },
  perKey: { key: () => 'one', rateLimit: { max: 1, per: '1m' } },
});

/** It stores each kind of call that `flow` does not, and then waits for a signal. */
export const signaled = task({
  name: 'signaled',
  keepFor: '100y',
  input: { '~standard': { version: 1, vendor: 'stored', validate } },
  async run({ pinned }, ctx) {
    const own = await ctx.step('file', () => ctx.file('step.txt', `${isMaking()}`));
    const long = await ctx.step('in parts', () => `${isMaking()}`.padEnd(3 * 2 ** 20));
    const refuse = () => Promise.reject(new TaskError('refused', `${isMaking()}`));
    const refusal = await ctx.step('caught', refuse).catch(({ code, message }) => `${code} ${message}`);
    const { file } = await ctx.call('child', filing, { label: 'called', file: 'of a child' });
    const { id } = await ctx.submit('detached', filing, { label: 'detached' });
    const timedOut = (await ctx.waitFor('never', { timeout: 1 })) === undefined;
    const signals = [await ctx.waitFor('last'), await ctx.waitFor('early')];
    const files = await Promise.all([own, file].map(async (link) => text(await ctx.open(link))));
    return { pinned, long: long.trim(), refusal, id, timedOut, signals, files };
  },
});

/** While a fixture is being made, its second step commits a transaction, and then uses up its retries. */
export const blamed = task({
  name: 'blamed',
  keepFor: '100y',
  retries: 1,
  backoff: 1,
  async run(_, ctx) {
    const made = await ctx.step('first', isMaking);
    const committed = await ctx.step('second', async () => {
      const value = process.env.RAINCHECK_STORE.startsWith('redis') || (await ctx.transaction(isMaking));
      if (isMaking()) throw new RangeError('It broke.');
      return value;
    });
    return { made, committed };
  },
});

/** Its children need places at its own gate, which is narrowed only at the end of the making. */
export const nested = task({
  name: 'nested',
  keepFor: '100y',
  perTenant: { maxActive: () => (process.env.MAKING_FIXTURE === 'narrowed' ? 1 : 2) },
  run: ({ isParent }, ctx) =>
    isParent ? ctx.map('parts', 'nested', [{}, {}], { onFailure: 'continue' }) : ctx.waitFor('never'),
});

export const expiring = define('expiring', { startWithin: 1 });

export const app = hooks({ onFailure: ({ id }, ctx) => ctx.log(`Heard of ${id}.`) });
