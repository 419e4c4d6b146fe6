import { expect } from 'vitest';
import { ENDED_ENTRY } from '../store.js';
import { again, BOOM, claimOf, entries, fail, KEEP_MS, LEASE_MS, serial, sleep, suspend, TASK } from './builders.js';
import { type It, T0 } from './rig.js';

export function suspension(it: It): void {
  it('gives up the lease, and shows the operation as running', async (rig) => {
    await rig.begin('a');
    await rig.renew('a', { progress: '"old"' });
    await rig.append('a');
    rig.advance(10);
    expect(await rig.settle('a', suspend({ wakeAt: T0 + KEEP_MS, progress: '"half"' }))).toBe('applied');
    const suspended = { waitsFor: 'signal', wakeAt: T0 + KEEP_MS, entries: 1 };
    const found = await rig.get('a');
    expect(found).toMatchObject({ status: 'running', suspended, attempt: 1, startedAt: T0, progress: '"half"' });
    expect([found?.fence, found?.outlook, found?.finishedAt]).toEqual([undefined, undefined, undefined]);
    expect((await rig.store.list({ limit: 10, status: 'running' })).operations).toMatchObject([{ id: 'a', suspended }]);
    expect([await rig.listed({ status: 'queued' }), await rig.store.ended(['a'])]).toEqual([[], []]);
    expect([await rig.renew('a'), await rig.settle('a')]).toEqual(['lost', 'lost']);
    expect(await rig.pass(LEASE_MS)).toMatchObject({ lapsed: [], changed: false });
    expect(await rig.start()).toEqual([]);
    expect(await rig.accept({ id: 'a', ifExists: 'reopen' })).toMatchObject([
      { kind: 'existing', operation: { status: 'running', suspended } },
    ]);
  });

  it('counts as waiting, and towards no limit, deadline or mean run time', async (rig) => {
    await rig.begin({ id: 'a', terms: { startWithinMs: 100 } });
    await rig.renew('a', { progress: '"old"' });
    rig.advance(10);
    await rig.settle('a', suspend());
    const found = await rig.get('a');
    expect([found?.suspended, found?.progress]).toEqual([{ waitsFor: 'signal', entries: 0 }, undefined]);
    expect((await rig.store.oversight.counts()).tasks).toEqual([
      { task: TASK, paused: false, queued: 0, ready: 0, running: 0, waiting: 1, failed: 0 },
    ]);
    expect((await rig.pass(1000)).nextInMs).toBeUndefined();
    expect(await rig.submit({ id: 'b', maxQueued: 1 })).toEqual(['created b']);
    const outlook = (await rig.get('b'))?.outlook;
    expect([outlook?.running, outlook?.ahead, outlook?.meanRunMs]).toEqual([0, 0, undefined]);
    expect(await rig.start({ tasks: [{ name: TASK, maxRunning: 1 }] })).toEqual(['b']);
    await rig.signal('a');
    expect(await rig.submit({ id: 'c', maxQueued: 1 })).toEqual(['queue_full by limit']);
    await rig.pass(1000);
    expect(await rig.start()).toEqual(['a']);
  });

  it('wakes for a signal, in its old place, with no progress', async (rig) => {
    await rig.run('a', suspend({ progress: '"half"', wakeAt: T0 + 100 }));
    await rig.submit('b');
    rig.advance(10);
    await rig.signal('a');
    const woken = await rig.get('a');
    expect(woken).toMatchObject({ status: 'queued', outlook: { ahead: 0 } });
    expect([woken?.suspended, woken?.progress]).toEqual([undefined, undefined]);
    await rig.signal('a');
    expect((await rig.pass(5)).nextInMs).toBeUndefined();
    expect(await rig.claim()).toMatchObject([{ id: 'a', attempt: 2, waitedMs: 5, hasJournal: true }, { id: 'b' }]);
    expect((await rig.get('a'))?.progress).toBeUndefined();
  });

  it('can be woken and claimed in one write', async ({ run, store }) => {
    await run('a', suspend());
    const { claimed } = await store.write({ append: [{ id: 'a', entries: entries('1') }], claim: claimOf() });
    expect(claimed).toMatchObject([{ id: 'a', hasJournal: true }]);
  });

  it('is not woken by an append that loses', async (rig) => {
    await rig.begin('a');
    await rig.append('a', { name: 'n', text: '"timed out"' });
    await rig.settle('a', suspend());
    expect(await rig.signal('a', { name: 'n', text: '"late"' })).toBe('taken');
    expect(await rig.start()).toEqual([]);
  });

  it('wakes at once only for news after the position that it has seen', async (rig) => {
    const all = ['unseen', 'seen', 'fenced', 'sleeping'];
    await rig.begin(...all);
    await rig.submit('b');
    for (const id of all) {
      await rig.signal(id);
      await rig.append(id);
    }
    await rig.signal('seen');
    rig.advance(10);
    await rig.settle('unseen', suspend({ seen: 0 }));
    await rig.settle('seen', suspend({ seen: 3 }));
    await rig.settle('fenced', suspend({ seen: 1 }));
    await rig.settle('sleeping', sleep(T0 + 100));
    expect(await rig.claim()).toMatchObject([{ id: 'unseen', waitedMs: 0 }, { id: 'b' }]);
  });

  it('finds a signal in the write that suspends', async (rig) => {
    await rig.begin('a');
    const { claimed } = await rig.store.write({
      append: [{ id: 'a', entries: entries('1') }],
      settle: [{ ...rig.lease('a'), verdict: suspend() }],
      claim: claimOf(),
    });
    expect(claimed).toMatchObject([{ id: 'a', attempt: 2 }]);
  });

  it('wakes at its time: in its old place if news could wake it, and otherwise at the back', async (rig) => {
    await rig.run('sleeper', sleep(T0 + 100));
    await rig.run('listener', suspend({ wakeAt: T0 + 100, progress: '"half"' }));
    await rig.signal('sleeper');
    expect((await rig.get('sleeper'))?.suspended).toEqual({ waitsFor: 'sleep', wakeAt: T0 + 100, entries: 1 });
    await rig.pass(99);
    expect(await rig.start()).toEqual([]);
    await rig.submit('b');
    await rig.pass(8);
    expect((await rig.get('listener'))?.progress).toBeUndefined();
    const waits = (await rig.claim()).map(({ id, waitedMs }) => `${id} ${waitedMs}`);
    expect(waits).toEqual(['listener 7', 'b 8', 'sleeper 7']);
  });

  it('wakes at once if its time has come', async (rig) => {
    await rig.begin('sleeper', 'listener');
    await rig.submit('b');
    await rig.settle('sleeper', sleep(T0));
    await rig.settle('listener', suspend({ wakeAt: T0 - 1 }));
    expect(await rig.start()).toEqual(['listener', 'b', 'sleeper']);
  });

  it('keeps its serial key and its position', async (rig) => {
    await rig.begin(serial('a'), serial('b'));
    await rig.settle('a', suspend());
    const outlook = (await rig.get('b'))?.outlook;
    expect([outlook?.waitsFor, outlook?.ahead, outlook?.streamMoves]).toEqual(['stream', 1, undefined]);
    expect([await rig.start(), await rig.shown()]).toEqual([[], []]);
    await rig.signal('a');
    expect(await rig.drain()).toEqual(['a', 'b']);
    expect(await rig.shown()).toEqual(['1 a succeeded', '2 b succeeded']);
  });

  it('is canceled for good, with no attempt to stop or to list', async (rig) => {
    await rig.begin(serial('a'), serial('b'));
    await rig.append('a', '1');
    await rig.settle('a', suspend({ wakeAt: T0 + 100, progress: '"half"' }));
    expect([(await rig.retry('a')).applied, (await rig.remove('a')).applied]).toEqual([false, false]);
    const { applied, operation } = await rig.cancel('a');
    expect([applied, operation?.status]).toEqual([true, 'canceled']);
    expect([operation?.suspended, operation?.progress]).toEqual([undefined, '"half"']);
    expect([await rig.store.attempts('a'), await rig.texts('a')]).toEqual([[], ['1', ENDED_ENTRY]]);
    expect(await rig.drain()).toEqual(['b']);
    expect(await rig.pass(100)).toMatchObject({ changed: false });
    await rig.retry('a');
    expect(await rig.claim()).toMatchObject([{ id: 'a', attempt: 2 }]);
  });

  it('is ignored for a canceled attempt', async (rig) => {
    await rig.begin('a');
    await rig.cancel('a');
    expect(await rig.settle('a', sleep(T0))).toBe('canceled');
    expect(await rig.statuses('a')).toEqual(['canceled']);
  });

  it('lists an attempt that suspends only if it gives an error', async (rig) => {
    await rig.submit('a');
    const verdicts = [sleep(T0), sleep(T0, { error: BOOM.error }), sleep(T0, { error: 'null' }), sleep(T0), fail()];
    for (const verdict of verdicts) {
      await rig.start();
      await rig.settle('a', verdict);
    }
    const ran = { worker: 'w1', startedAt: T0, finishedAt: T0 };
    expect(await rig.store.attempts('a')).toEqual([
      { ...ran, attempt: 2, error: BOOM.error },
      { ...ran, attempt: 3 },
      { ...ran, attempt: 5, error: BOOM.error },
    ]);
  });

  it('keeps the failures, clears `alone`, and notes how many attempts were not charged', async (rig) => {
    await rig.submit('a');
    const seen = [];
    for (const verdict of [again({ alone: true }), sleep(T0), again({ charged: false }), sleep(T0), fail()]) {
      const [claimed] = await rig.claim();
      seen.push([claimed?.failures, claimed?.alone, claimed?.uncharged, claimed?.hasJournal]);
      await rig.settle('a', verdict);
    }
    expect(seen).toEqual([
      [0, false, undefined, undefined],
      [1, true, undefined, undefined],
      [1, false, 1, undefined],
      [1, false, 1, undefined],
      [1, false, 3, undefined],
    ]);
  });
}
