import { expect } from 'vitest';
import { again, BLOCK, claimOf, fail, ids, LEASE_MS, ordered, serial, succeed, TASK } from './builders.js';
import type { It, Rig } from './rig.js';

export function serialStreams(it: It): void {
  it('starts one at a time for each key, in order', async ({ submit, claim, start, settle }) => {
    const other = { stream: '"other"' };
    await submit(serial('a1'), serial('a2'), serial('b1', other), serial('b2', other));
    expect(await claim()).toMatchObject([
      { id: 'a1', serial: true },
      { id: 'b1', serial: true },
    ]);
    expect(await start()).toEqual([]);
    await settle('b1');
    expect(await start()).toEqual(['b2']);
  });

  it("keeps one tenant's key apart from another's", async ({ submit, start }) => {
    await submit(serial('a'), serial('b', {}, { tenant: 'globex' }));
    expect((await start()).sort()).toEqual(['a', 'b']);
  });

  it('keeps one order across tasks, whatever the priority', async ({ submit, start, drain }) => {
    await submit(serial('a', {}, { task: 'mail', priority: -5 }), serial('b'), serial('c', {}, { priority: 5 }));
    expect(await start()).toEqual([]);
    expect(await drain({ tasks: [{ name: TASK }, { name: 'mail' }] })).toEqual(['a', 'b', 'c']);
  });

  it('puts the next head at the back of its queue, for the same write to claim', async (rig) => {
    await rig.submit(serial('a'), serial('b'), 'plain');
    await rig.start({ limit: 1 });
    const { claimed } = await rig.store.write({
      settle: [{ ...rig.lease('a'), verdict: succeed() }],
      claim: claimOf(),
    });
    expect(claimed).toMatchObject([{ id: 'plain' }, { id: 'b' }]);
  });

  it('starts at once on a key whose earlier operations have ended', async ({ run, submit, start }) => {
    await run(serial('a'));
    await submit(serial('b'));
    expect(await start()).toEqual(['b']);
  });

  it('keeps the key through a backoff and a crash, and goes on after a failure', async (rig) => {
    await rig.begin(serial('a'), serial('b'));
    await rig.settle('a', again({ delayMs: 100 }));
    expect(await rig.start()).toEqual([]);
    await rig.pass(100);
    expect(await rig.start()).toEqual(['a']);
    await rig.pass(LEASE_MS);
    expect(await rig.start()).toEqual([]);
    await rig.settle('a', again(), { ifLapsed: true });
    expect(await rig.start()).toEqual(['a']);
    await rig.settle('a', fail());
    expect(await rig.start()).toEqual(['b']);
  });

  it('waits for a delayed head, and for the delay of the next', async ({ submit, pass, drain }) => {
    await submit(
      serial('a', {}, { delayMs: 200 }),
      serial('b', {}, { delayMs: 100 }),
      serial('c', {}, { delayMs: 300 }),
    );
    await pass(100);
    expect(await drain()).toEqual([]);
    await pass(100);
    expect(await drain()).toEqual(['a', 'b']);
    await pass(100);
    expect(await drain()).toEqual(['c']);
  });

  it('goes on when its head expires', async ({ submit, pass, drain }) => {
    await submit(serial('a', {}, { terms: { startWithinMs: 100 } }), serial('b'));
    await pass(100);
    expect(await drain()).toEqual(['b']);
  });

  it('runs a retried failure after the rest', async ({ run, submit, retry, drain }) => {
    await run(serial('a'), fail());
    await submit(serial('b'), serial('c'));
    await retry('a');
    expect(await drain()).toEqual(['b', 'c', 'a']);
  });

  it('waits for earlier positions that are not serial, which wait for nothing', async ({ submit, start, settle }) => {
    await submit(ordered('a'), ordered('b'), serial('c'), ordered('d'));
    expect(await start()).toEqual(['a', 'b', 'd']);
    await settle('b');
    expect(await start()).toEqual([]);
    await settle('a');
    expect(await start()).toEqual(['c']);
  });

  it('passes over a long run of operations that were canceled while they waited', async (rig) => {
    const skipped = ids('x', 1200);
    await rig.submit(serial('a'), ...skipped.map((id) => serial(id)), serial('b'), serial('c'));
    await rig.store.act({ kind: 'cancel' }, skipped);
    await rig.cancel('a');
    await rig.pass(0);
    expect(await rig.drain()).toEqual(['b', 'c']);
  });

  const meanwhile: [string, (rig: Rig) => unknown, string[]][] = [
    ['left alone', () => {}, ['b']],
    ['retried', ({ retry }) => retry('a'), ['b', 'a']],
    ['removed', ({ remove }) => remove('a'), ['b']],
    ['past its retention', ({ pass }) => pass(100), ['b']],
  ];

  for (const [fate, happen, rest] of meanwhile) {
    it(`shows a canceled head at once, but keeps the key until it stops, though ${fate}`, async (rig) => {
      await rig.begin(serial('a', {}, { terms: { keepForMs: 100 } }), serial('b'));
      await rig.cancel('a');
      expect(await rig.shown()).toEqual(['1 a canceled']);
      await happen(rig);
      expect(await rig.start()).toEqual([]);
      expect(await rig.renew('a')).toBe('canceled');
      expect(await rig.settle('a')).toBe('canceled');
      expect(await rig.drain()).toEqual(rest);
    });
  }

  for (const first of [serial('a'), ordered('a')]) {
    it(`keeps a newcomer behind a canceled ${first.order.serial ? 'serial' : 'side-by-side'} handler`, async (rig) => {
      await rig.begin(first);
      await rig.cancel('a');
      await rig.submit(serial('b'));
      expect(await rig.start()).toEqual([]);
      await rig.settle('a');
      expect(await rig.start()).toEqual(['b']);
    });
  }

  it('stops a key at a blocking failure, and resumes with its retry', async ({ run, submit, drain, retry, shown }) => {
    await run(serial('a', BLOCK), fail());
    await submit(serial('b', BLOCK), ordered('side'), serial('elsewhere', { stream: '"other"' }));
    expect(await drain()).toEqual(['side', 'elsewhere']);
    await retry('a');
    expect(await drain()).toEqual(['a', 'b']);
    expect(await shown()).toEqual(['1 a succeeded', '2 b succeeded', '3 side succeeded']);
  });

  it('resumes when a blocking failure is removed, by hand or by retention', async (rig) => {
    await rig.begin(serial('a', BLOCK), serial('b', BLOCK, { terms: { keepFailedForMs: 100 } }), serial('c', BLOCK));
    await rig.settle('a', fail());
    await rig.remove('a');
    expect(await rig.start()).toEqual(['b']);
    await rig.settle('b', fail());
    expect(await rig.start()).toEqual([]);
    await rig.pass(100);
    expect(await rig.start()).toEqual(['c']);
  });

  it('keeps the turn of a blocking failure that expired behind the head', async (rig) => {
    await rig.begin(serial('a', BLOCK), serial('b', BLOCK, { terms: { startWithinMs: 100 } }), serial('c', BLOCK));
    await rig.pass(100);
    await rig.retry('b');
    expect(await rig.start()).toEqual([]);
    await rig.settle('a');
    expect(await rig.drain()).toEqual(['b', 'c']);
  });

  it('starves no other key behind a long blocked one', async ({ run, submit, start }) => {
    await run(serial('head', BLOCK), fail());
    await submit(...ids('a', 1500).map((id) => serial(id, BLOCK)), serial('free', { stream: '"other"' }));
    expect(await start({ limit: 1 })).toEqual(['free']);
  });
}
