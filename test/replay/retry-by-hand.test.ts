import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { counter, fail, flow, rig, TaskError, task } from './rig.js';

/** Steps that fail on their first run only. */
function failingOnce() {
  const { counts, count } = counter();
  const once = (name) => () => (count(name) === 1 ? fail(new TaskError(name, 'Once.')) : name);
  return { counts, count, once };
}

test('it runs again the step that ended the operation, but not one that finished or whose failure was handled', async () => {
  const { counts, count, once } = failingOnce();
  const { error, retry, result } = await flow(async (_, ctx) => {
    const handled = await ctx.step('handled', once('handled')).catch(() => 'fallback');
    await ctx.step('done', () => count('done'));
    try {
      return [handled, await ctx.step('fatal', once('fatal'))];
    } catch (cause) {
      await ctx.step('compensate', () => count('compensate'));
      throw new TaskError('gave_up', 'Gave up.', { cause });
    }
  });
  expect(error.code).toBe('gave_up');
  await retry();
  expect([await result(), counts]).toEqual([['fallback', 'fatal'], { handled: 1, done: 1, fatal: 2, compensate: 1 }]);
});

test('one retry covers every step that failed side by side, and keeps one that finished after them', async () => {
  const { counts, count, once } = failingOnce();
  const { retry, raincheck, id } = await flow((_, ctx) =>
    Promise.all([
      ctx.step('a', once('a')),
      ctx.step('b', () => sleep(5).then(once('b'))),
      ctx.step('c', () => sleep(10).then(() => count('c'))),
    ]),
  );
  expect((await raincheck.steps(id)).map(({ status }) => status)).toEqual(['failed', 'failed', 'succeeded']);
  expect([(await retry()).status, counts]).toEqual(['succeeded', { a: 2, b: 2, c: 1 }]);
});

test('a map runs again its failed and canceled children, which keep their own steps', async () => {
  const { counts, count, once } = failingOnce();
  const child = task({
    name: 'child',
    keepFor: 0,
    async run({ n }, ctx) {
      await ctx.step('first', () => count(`first ${n}`));
      if (n === 1) await ctx.step('second', once('second'));
      return n;
    },
  });
  const { status, retry, result } = await flow(
    (_, ctx) => ctx.map('all', child, [{ n: 0 }, { n: 1 }, { n: 2 }], { concurrency: 1 }),
    { tasks: [child] },
  );
  expect(status).toBe('failed');
  await retry();
  expect([await result(), counts]).toEqual([[0, 1, 2], { 'first 0': 1, 'first 1': 1, 'first 2': 1, second: 2 }]);
});

test.each(['cancel', 'continue'])(
  'a parent that is canceled and retried at once gets its children back (%s)',
  async (onFailure) => {
    const child = task({ name: 'child', run: (ms, ctx) => ctx.sleep('work', ms).then(() => ms) });
    const raincheck = await rig([
      child,
      task({ name: 'flow', run: (_, ctx) => ctx.map('all', child, [1000, 9000], { onFailure }) }),
    ]);
    const { id } = await raincheck.submit('flow');
    await raincheck.advance('2s');
    await raincheck.cancel(id);
    expect(await raincheck.steps(id)).toMatchObject([{ kind: 'map', status: 'canceled', done: 1, total: 2 }]);
    await raincheck.retry(id);
    await raincheck.finish(id);
    expect((await raincheck.result(id)).map((each) => each.result ?? each)).toEqual([1000, 9000]);
    expect(await raincheck.list({ task: 'child' })).toHaveLength(2);
  },
);

test('fresh forgets every step, signal and child', async () => {
  const { counts, count } = counter();
  const child = task({ name: 'child', run: () => count('child') });
  const run = async (_, ctx) => {
    await ctx.step('step', () => count('step'));
    await ctx.call('child', child);
    if (!(await ctx.waitFor('ok'))) throw new TaskError('refused', 'Refused.');
  };
  const { id, raincheck, retry } = await flow(run, { tasks: [child] });
  await raincheck.signal(id, 'ok', false);
  await raincheck.drain();
  expect((await retry()).error.code).toBe('refused');
  await expect(retry({ fresh: 'yes' })).rejects.toThrow('true or false');
  expect([(await retry({ fresh: true })).waitsFor, counts]).toEqual(['signal', { step: 2, child: 2 }]);
});
