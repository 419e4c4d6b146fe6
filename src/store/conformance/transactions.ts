import { expect } from 'vitest';
import type { Transacted } from '../store.js';
import { again, entries, gate, gated, KEEP_MS, LEASE_MS, serial, succeed, suspend } from './builders.js';
import { followUp, runFollowUps } from './following-up.js';
import { type It, T0 } from './rig.js';

const work = async () => succeed('[1]', '["f"]');
const step = async (): Promise<Transacted> => ({ kind: 'append', entries: entries('1', { name: 'n', text: '2' }) });

export function transactions(it: It): void {
  it('settles the lease with what the work answers', async (rig) => {
    const transactor = await rig.transactor();
    await rig.begin(serial('a'), serial('b'));
    rig.advance(10);
    expect(await transactor.transact(rig.lease('a'), work)).toBe(true);
    const times = { finishedAt: T0 + 10, keptUntil: T0 + 10 + KEEP_MS };
    expect(await rig.get('a')).toMatchObject({ status: 'succeeded', result: '[1]', files: '["f"]', ...times });
    expect(await rig.settle('a')).toBe('lost');
    expect(await rig.shown()).toEqual(['1 a succeeded']);
    expect(await rig.start()).toEqual(['b']);
  });

  it("gives up the operation's places in the same commit", async (rig) => {
    const transactor = await rig.transactor();
    await rig.begin(gated('a', [gate('one')]), gated('b', [gate('one')]));
    await transactor.transact(rig.lease('a'), work);
    expect(await rig.start()).toEqual(['b']);
  });

  it('accepts the follow-ups in the same commit', async (rig) => {
    const transactor = await rig.transactor();
    await rig.begin({ id: 'a', followUps: [followUp()] });
    await transactor.transact(rig.lease('a'), work);
    expect(await runFollowUps(rig)).toMatchObject([{ cause: { id: 'a', result: [1] } }]);
  });

  it("gives a child's outcome to its parent, and closes a parent's groups, in the same commit", async (rig) => {
    const transactor = await rig.transactor();
    await rig.begin('p');
    await rig.spawn('p', ['a']);
    await rig.settle('p', suspend());
    await rig.start();
    await rig.spawn('a', ['grandchild']);
    await transactor.transact(rig.lease('a'), work);
    expect(await rig.childOutcomes('p')).toMatchObject([{ id: 'a', result: [1], hasFiles: true }]);
    await rig.pass(0);
    expect(await rig.statuses('p', 'grandchild')).toEqual(['queued', 'canceled']);
  });

  it('appends under the lease, which goes on, and is not news', async (rig) => {
    const transactor = await rig.transactor();
    await rig.run('a', again());
    await rig.start();
    rig.advance(10);
    const lease = rig.lease('a');
    const flagged = async () => ({ ...(await step()), keepsFiles: true, resetsFailures: true });
    expect(await transactor.transact(lease, flagged)).toBe(true);
    expect(await rig.journal('a')).toEqual([
      { position: 1, at: T0 + 10, text: '1' },
      { position: 2, at: T0 + 10, text: '2' },
    ]);
    expect(await rig.settle('a', suspend())).toBe('applied');
    expect(await rig.get('a')).toMatchObject({ suspended: { entries: 2 }, folders: [lease.fence] });
    await rig.signal('a');
    expect(await rig.claim()).toMatchObject([{ failures: 0, hasJournal: true }]);
  });

  it('appends nothing if a name is taken, or the lease is canceled or lost', async (rig) => {
    const transactor = await rig.transactor();
    await rig.begin('taken', 'canceled', 'lost');
    await rig.signal('taken', { name: 'n', text: '0' });
    await rig.cancel('canceled');
    await rig.settle('lost', again());
    for (const id of ['taken', 'canceled', 'lost']) expect(await transactor.transact(rig.lease(id), step)).toBe(false);
    expect(await Promise.all(['taken', 'canceled', 'lost'].map(rig.texts))).toEqual([['0'], [], []]);
    expect(await rig.renew('taken')).toBe('held');
  });

  it('commits once for a lease, even one past its time', async (rig) => {
    const transactor = await rig.transactor();
    await rig.begin('a');
    await rig.pass(LEASE_MS);
    expect(await transactor.transact(rig.lease('a'), work)).toBe(true);
    expect(await transactor.transact(rig.lease('a'), async () => succeed('[2]'))).toBe(false);
    expect(await rig.get('a')).toMatchObject({ result: '[1]' });
  });

  it('does not commit for a superseded attempt', async (rig) => {
    const transactor = await rig.transactor();
    await rig.run('a', again());
    const old = rig.lease('a');
    await rig.start();
    expect(await transactor.transact(old, work)).toBe(false);
    expect(await rig.renew('a')).toBe('held');
  });

  it('does not commit for a canceled operation, whose lease is left for the worker to settle', async (rig) => {
    const transactor = await rig.transactor();
    await rig.begin('a');
    await rig.cancel('a');
    expect(await transactor.transact(rig.lease('a'), work)).toBe(false);
    expect(await rig.statuses('a')).toEqual(['canceled']);
    expect(await rig.settle('a')).toBe('canceled');
  });

  it('rethrows what the work throws, and can be used again', async (rig) => {
    const transactor = await rig.transactor();
    const thrown = new Error('No funds.');
    await rig.begin('a');
    await expect(transactor.transact(rig.lease('a'), () => Promise.reject(thrown))).rejects.toBe(thrown);
    expect(await rig.renew('a')).toBe('held');
    expect(await transactor.transact(rig.lease('a'), work)).toBe(true);
  });

  it('keeps transactions that overlap apart', async (rig) => {
    const transactor = await rig.transactor();
    await rig.begin('a', 'b', 'c');
    await Promise.allSettled([
      transactor.transact(rig.lease('a'), work),
      transactor.transact(rig.lease('b'), () => Promise.reject(new Error('No funds.'))),
      transactor.transact(rig.lease('c'), work),
    ]);
    expect(await rig.statuses('a', 'b', 'c')).toEqual(['succeeded', 'running', 'succeeded']);
  });

  it('has one winner when a cancel comes during the work', async (rig) => {
    const transactor = await rig.transactor();
    await rig.begin('a');
    let canceling: ReturnType<typeof rig.cancel> | undefined;
    const committed = await transactor.transact(rig.lease('a'), async () => {
      canceling = rig.cancel('a');
      if (!transactor.exclusive) await canceling;
      return succeed();
    });
    expect([committed, (await canceling)?.applied]).toEqual([transactor.exclusive, !transactor.exclusive]);
    expect(await rig.statuses('a')).toEqual([committed ? 'succeeded' : 'canceled']);
  });
}
