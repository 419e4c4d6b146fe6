import { expect } from 'vitest';
import type { Claimed, Verdict } from '../store.js';
import { again, gate, gated, serial } from './builders.js';
import { type It, T0 } from './rig.js';

const release = ({ waitedMs, expiresAt }: Claimed): Verdict => ({ kind: 'release', waitedMs, expiresAt });

export function releasing(it: It): void {
  it('gives back its place and its time in the queue, and counts no attempt', async (rig) => {
    await rig.submit({ id: 'a', delayMs: 10 });
    await rig.pass(10);
    await rig.submit('b');
    rig.advance(5);
    const before = await rig.get('a');
    const [first] = await rig.claim({ limit: 1, provisional: true });
    expect(await rig.settle('a', release(first))).toBe('applied');
    expect([await rig.get('a'), await rig.store.attempts('a')]).toEqual([before, []]);
    rig.advance(5);
    expect(await rig.claim()).toMatchObject([{ id: 'a', attempt: 1, failures: 0, waitedMs: 10 }, { id: 'b' }]);
    expect(await rig.settle(first)).toBe('lost');
  });

  it('leaves earlier attempts as they were', async (rig) => {
    await rig.run('a', again());
    rig.advance(5);
    await rig.settle('a', release((await rig.claim({ provisional: true }))[0]));
    expect(await rig.get('a')).toMatchObject({ status: 'queued', attempt: 1, startedAt: T0 });
    expect(await rig.store.attempts('a')).toHaveLength(1);
  });

  it('gives back its deadline', async (rig) => {
    await rig.submit({ id: 'a', terms: { startWithinMs: 100 } });
    const [claimed] = await rig.claim({ provisional: true });
    await rig.settle('a', release(claimed));
    await rig.pass(99);
    expect(await rig.statuses('a')).toEqual(['queued']);
    await rig.pass(1);
    expect(await rig.statuses('a')).toEqual(['failed']);
  });

  it('keeps its serial key, and its place in a gate', async (rig) => {
    await rig.submit(serial('a'), serial('b'), gated('c', [gate('one')]), gated('d', [gate('one')]));
    for (const each of await rig.claim({ provisional: true })) await rig.settle(each, release(each));
    expect(await rig.start()).toEqual(['a', 'c']);
    for (const id of ['a', 'c']) await rig.settle(id);
    expect((await rig.drain()).sort()).toEqual(['b', 'd']);
  });
}
