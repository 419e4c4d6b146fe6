/** Steps that are still running, and waits that have not ended, when their handler ends. */
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { z } from 'zod';
import { hooks } from '../../src/task/hooks.js';
import { fail, flow, RetryLater, rig, TaskError, task } from './rig.js';

const endings = [() => 'gave up', () => fail(new TaskError('gave_up', 'Gave up.'))];

/** Lets an ending that does not wait be stored first. */
async function linger() {
  for (let turn = 0; turn < 200; turn++) await nextTurn();
}

test.each(endings)('a step beside one that failed gets to finish: %s', async (end) => {
  const { id, raincheck } = await flow((_, ctx) => {
    const broken = ctx.step('broken', () => fail(new TaskError('no', 'No.')));
    const slow = ctx.step('slow', () => broken.catch(linger).then(() => ctx.signal.aborted));
    return Promise.all([broken, slow]).catch(end);
  });
  expect(await raincheck.steps(id)).toContainEqual(expect.objectContaining({ name: 'slow', value: false }));
});

test.each(endings)("a race's loser is told to stop, stores nothing, and keeps a serial key: %s", async (end) => {
  const events = [];
  async function lose(n, signal) {
    events.push(`began ${n}`);
    await once(signal, 'abort').then(linger);
    events.push(`ended ${n}`);
  }
  const run = (n, ctx) =>
    Promise.race([ctx.step('slow', () => lose(n, ctx.signal)), ctx.step('quick', () => n)]).then(end);
  const raincheck = await rig([task({ name: 'flow', order: { mode: 'serial', key: () => 'one' }, run })]);
  const [{ id }] = [await raincheck.submit('flow', 1), await raincheck.submit('flow', 2)];
  await raincheck.drain();
  expect(events).toEqual(['began 1', 'ended 1', 'began 2', 'ended 2']);
  expect((await raincheck.steps(id)).map(({ name }) => name)).toEqual(['quick']);
});

const declined = (ctx) => ctx.step('fallback', () => fail(new TaskError('declined', 'Declined.')));

test.each([
  [(ctx) => declined(ctx).catch(() => 'caught'), { status: 'succeeded' }],
  [declined, { status: 'failed', error: { code: 'declined' } }],
  [() => fail(new RetryLater('1h')), { status: 'running', waitsFor: 'sleep' }],
  [(ctx) => ctx.transaction(() => 'committed'), { status: 'succeeded' }],
])('a step that lost to a deadline is stopped, however the handler ends: %s', async (end, expected) => {
  const run = (_, ctx) =>
    Promise.race([ctx.step('slow', () => once(ctx.signal, 'abort')), ctx.sleep('limit', 0)]).then(() => end(ctx));
  const tasks = [task({ name: 'flow', order: { mode: 'serial', key: () => 'one' }, run })];
  const folder = mkdtempSync(join(tmpdir(), 'raincheck-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const raincheck = await rig(tasks, { store: `sqlite:${folder}/store.db` });
  const { id } = await raincheck.submit('flow');
  await raincheck.drain();
  expect(await raincheck.get(id)).toMatchObject({ attempt: 1, ...expected });
});

test.each([(ctx) => ctx.step('bad', () => 1n), (ctx) => ctx.step('outer', () => ctx.sleep('inner', 1))])(
  'a misuse keeps a serial key until the steps beside it have stopped: %s',
  async (misuse) => {
    let hasEnded = false;
    async function slow() {
      await linger();
      hasEnded = true;
    }
    const order = { mode: 'serial', key: () => 'one' };
    const { status } = await flow((_, ctx) => Promise.all([ctx.step('slow', slow), misuse(ctx)]), { order });
    expect([status, hasEnded]).toEqual(['failed', true]);
  },
);

const releasing = { tasks: [hooks({ around: (_, next) => next().finally(linger) })] };

test.each([
  ['an around hook', releasing, () => 1, 'succeeded'],
  ['an around hook, after a throw', releasing, endings[1], 'failed'],
  ['an output schema', { output: z.any().refine(() => linger().then(() => true)) }, () => 1, 'succeeded'],
  ['a file', {}, (ctx) => ctx.file('a.txt', 'text'), 'succeeded'],
])('a wait that lost a race does not suspend the attempt during %s', async (_, options, end, status) => {
  const run = (_, ctx) => Promise.race([ctx.waitFor('never'), ctx.sleep('limit', '1d')]).then(() => end(ctx));
  expect(await flow(run, options)).toMatchObject({ status, attempt: 2 });
});

test('minutes of work outside any step, after a race, do not strand the operation', async () => {
  const now = performance.now.bind(performance);
  let skippedMs = 0;
  const clock = vi.spyOn(performance, 'now').mockImplementation(() => now() + skippedMs);
  onTestFinished(() => clock.mockRestore());
  const { id, raincheck } = await flow(async (_, ctx) => {
    await Promise.race([ctx.waitFor('never'), ctx.sleep('limit', '1d')]);
    await linger();
    skippedMs = 600_000;
  });
  await expect.poll(async () => (await raincheck.finish(id)).status).toBe('succeeded');
});
