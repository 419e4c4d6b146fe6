import { expect } from 'vitest';
import { CLAIM_BYTES } from '../store.js';
import { again, claimOf, fail, ids, keyed, LEASE_MS, numbered, serial, succeed, TASK } from './builders.js';
import type { It } from './rig.js';

const FULL = 'queue_full by limit';

export function limits(it: It): void {
  it('a claim of long inputs is split, and only what it started counts against a rate limit', async (rig) => {
    const input = JSON.stringify('x'.repeat(CLAIM_BYTES / 2));
    for (const id of ids('a', 3)) await rig.submit({ id, input });
    const claim = claimOf({ tasks: [{ name: TASK, rateLimit: { max: 3, perMs: 3_600_000 } }] });
    const next = async () => {
      const { claimed, claimAgainInMs } = await rig.store.write({ claim });
      return [claimed.map(({ id }) => id), claimAgainInMs];
    };
    expect(await next()).toEqual([['a1', 'a2'], 0]);
    expect(await next()).toEqual([['a3'], undefined]);
  });

  it("a claim's size is for all of its tenants together", async ({ submit, store }) => {
    const input = JSON.stringify('x'.repeat(CLAIM_BYTES / 2));
    for (const id of ids('a', 3)) await submit({ id, input, tenant: id });
    const { claimed, claimAgainInMs } = await store.write({ claim: claimOf() });
    expect([claimed.length, claimAgainInMs]).toEqual([2, 0]);
  });

  const upTo = (maxQueued: number, id: string) => ({ id, maxQueued });

  it('maxQueued holds within a batch', async ({ submit }) => {
    expect(await submit(upTo(2, 'a'), upTo(2, 'b'), upTo(2, 'c'))).toEqual(['created a', 'created b', FULL]);
  });

  it('maxQueued is for one tenant and task', async ({ submit }) => {
    await submit({ id: 'a', tenant: 'globex' }, { id: 'b', task: 'mail' });
    expect(await submit(upTo(1, 'c'))).toEqual(['created c']);
  });

  it('maxQueued counts what is delayed, held, backing off or behind a head, but not what runs', async (rig) => {
    await rig.run('backing-off', again({ delayMs: 100 }));
    await rig.begin(serial('running'), serial('behind'), { id: 'delayed', delayMs: 100 }, numbered(2));
    expect(await rig.submit(upTo(4, 'a'), upTo(5, 'a'))).toEqual([FULL, 'created a']);
  });

  it('maxQueued has room again after a cancel or an expiry, and less after a retry', async (rig) => {
    await rig.submit('a', { id: 'b', terms: { startWithinMs: 100 } });
    await rig.cancel('a');
    await rig.pass(100);
    expect(await rig.submit(upTo(1, 'c'))).toEqual(['created c']);
    await rig.retry('a');
    expect(await rig.submit(upTo(2, 'd'), upTo(3, 'd'))).toEqual([FULL, 'created d']);
  });

  it('maxQueued never refuses a repeat', async ({ submit }) => {
    const drafts = [keyed('a', 'k'), numbered(1), { id: 'c', ifExists: 'reopen' as const }];
    await submit(...drafts);
    expect(await submit(...drafts.map((draft) => ({ ...draft, maxQueued: 1 })))).toEqual([
      'existing a',
      'existing n1',
      'existing c',
    ]);
  });

  it('maxQueued refuses to reopen', async ({ run, submit, statuses }) => {
    await run('a', fail());
    expect(await submit('b', { ...upTo(1, 'a'), ifExists: 'reopen' })).toEqual(['created b', FULL]);
    expect(await statuses('a')).toEqual(['failed']);
  });

  const atMost = (maxRunning: number) => ({ tasks: [{ name: TASK, maxRunning }] });

  it('maxRunning holds across workers and tenants', async ({ submit, start }) => {
    await submit(...ids('a', 3), ...ids('b', 3).map((id) => ({ id, tenant: 'globex' })));
    expect(await start({ ...atMost(3), limit: 2 })).toHaveLength(2);
    expect(await start({ ...atMost(3), worker: 'w2' })).toHaveLength(1);
    expect(await start(atMost(3))).toEqual([]);
    expect(await start(atMost(1))).toEqual([]);
  });

  it('maxRunning gives a place to the write that frees it', async ({ submit, start, lease, store }) => {
    await submit('a', 'b', 'c');
    await start(atMost(1));
    const written = await store.write({ settle: [{ ...lease('a'), verdict: succeed() }], claim: claimOf(atMost(1)) });
    expect(written.claimed).toMatchObject([{ id: 'b' }]);
    expect(written.claimAgainInMs).toBeUndefined();
  });

  it('maxRunning counts a lease until it is settled, though lapsed, canceled and removed', async (rig) => {
    await rig.submit('a', 'b');
    await rig.start(atMost(1));
    await rig.pass(LEASE_MS);
    await rig.cancel('a');
    await rig.remove('a');
    expect(await rig.start(atMost(1))).toEqual([]);
    await rig.settle('a');
    expect(await rig.start(atMost(1))).toEqual(['b']);
  });

  it('a task at its limit leaves the rest of a claim to the others', async ({ submit, start }) => {
    await submit(...['a', 'b', 'c'].flatMap((task) => ids(task, 5).map((id) => ({ id, task }))));
    const tasks = [{ name: 'a', maxRunning: 1 }, { name: 'b' }, { name: 'c', rateLimit: { max: 1, perMs: 1000 } }];
    expect((await start({ tasks, limit: 6 })).sort()).toEqual(['a1', 'b1', 'b2', 'b3', 'b4', 'c1']);
  });

  const perSecond = (max: number, name = TASK) => ({ tasks: [{ name, rateLimit: { max, perMs: 1000 } }] });

  it('rateLimit is a strict sliding window', async ({ submit, start, advance }) => {
    await submit(...ids('a', 10));
    expect(await start({ ...perSecond(3), limit: 1 })).toEqual(['a1']);
    advance(600);
    expect(await start({ ...perSecond(3), worker: 'w2' })).toEqual(['a2', 'a3']);
    advance(399);
    expect(await start(perSecond(3))).toEqual([]);
    advance(1);
    expect(await start(perSecond(3))).toEqual(['a4']);
    advance(599);
    expect(await start(perSecond(3))).toEqual([]);
    advance(1);
    expect(await start(perSecond(3))).toEqual(['a5', 'a6']);
  });

  it('rateLimit saves nothing up while idle', async ({ submit, start, pass }) => {
    await submit(...ids('a', 10));
    await start(perSecond(2));
    await pass(60_000);
    expect(await start(perSecond(2))).toEqual(['a3', 'a4']);
  });

  it('rateLimit counts every start, ended or repeated, of every tenant', async ({ submit, start, settle, pass }) => {
    await submit('a');
    await start(perSecond(2));
    await settle('a', again());
    await start(perSecond(2));
    await settle('a');
    await submit({ id: 'b', tenant: 'globex' });
    await pass(999);
    expect(await start(perSecond(2))).toEqual([]);
  });

  it('rateLimit says when to claim again, only if it left work behind', async ({ submit, advance, store }) => {
    const wait = async () => (await store.write({ claim: claimOf(perSecond(2)) })).claimAgainInMs;
    await submit('a');
    expect(await wait()).toBeUndefined();
    advance(300);
    await submit('b');
    expect(await wait()).toBeUndefined();
    await submit('c', 'd');
    expect(await wait()).toBe(700);
    advance(700);
    expect(await wait()).toBe(300);
  });

  it('rateLimit sees the work of a tenant that a small claim did not reach', async ({ submit, store }) => {
    await submit('a', { id: 'b', tenant: 'globex' });
    const written = await store.write({ claim: claimOf({ ...perSecond(1), limit: 1 }) });
    expect([written.claimed.length, written.claimAgainInMs]).toEqual([1, 1000]);
  });

  it('rateLimit names the soonest of several tasks', async ({ submit, start, advance, store }) => {
    await submit('a1', 'a2', { id: 'b1', task: 'mail' }, { id: 'b2', task: 'mail' });
    await start(perSecond(1, 'mail'));
    advance(400);
    const tasks = [...perSecond(1).tasks, ...perSecond(1, 'mail').tasks];
    expect(await store.write({ claim: claimOf({ tasks }) })).toMatchObject({
      claimed: [{ id: 'a1' }],
      claimAgainInMs: 600,
    });
  });
}
