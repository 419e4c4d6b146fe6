/** Steps that are still running when their handler ends. */
import { once } from 'node:events';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { fail, flow, rig, TaskError, task } from './rig.js';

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
