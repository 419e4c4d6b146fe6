import { expect } from 'vitest';
import { again, BLOCK, claimOf, fail, ids, ordered, serial, sharing, succeed, suspend } from './builders.js';
import { type It, T0 } from './rig.js';

const ONE = { width: 1 };

export function width(it: It): void {
  it('holds the children beyond the width, across appends, and admits the oldest as others end', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a'], { width: 2 });
    await rig.spawn('p', ['b', 'c', { id: 'd', priority: 1 }], { width: 2, indexes: [9, 8, 7] });
    await rig.spawn('p', ['e', 'f'], { width: 2, indexes: [2, 1] });
    expect(await rig.get('c')).toMatchObject({ status: 'queued', outlook: { waitsFor: 'parent', ahead: 0 } });
    expect((await rig.store.oversight.counts()).tasks).toMatchObject([{ queued: 6, ready: 2 }]);
    expect(await rig.start()).toEqual(['a', 'b']);
    await rig.submit('outsider');
    await rig.settle('a', fail());
    expect(await rig.start()).toEqual(['outsider', 'c']);
    const settle = ['b', 'c'].map((id) => ({ ...rig.lease(id), verdict: succeed() }));
    expect((await rig.store.write({ settle, claim: claimOf() })).claimed).toMatchObject([{ id: 'd' }, { id: 'e' }]);
    await rig.cancel('d');
    expect(await rig.start()).toEqual(['f']);
  });

  it('gives none of the width to a child that was canceled while held, when another group finds it', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['first', 'held'], ONE);
    await rig.cancel('held');
    await rig.cancel('first');
    await rig.spawn('p', [sharing('held')], { ...ONE, name: 'again' });
    await rig.spawn('p', ['next'], { ...ONE, name: 'again' });
    expect(await rig.start()).toEqual(['next']);
  });

  it('counts a child that backs off or waits towards the width', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a', 'b', 'c'], { width: 2 });
    await rig.start();
    await rig.settle('a', again({ delayMs: 100 }));
    await rig.settle('b', suspend());
    await rig.signal('c');
    expect(await rig.start()).toEqual([]);
  });

  it('gives a position, and counts a delay and a deadline, from the admission', async (rig) => {
    await rig.begin('p');
    const timed = ordered('b', {}, { delayMs: 100, terms: { startWithinMs: 50 } });
    await rig.spawn('p', ['a', timed, 'c'], ONE);
    await rig.begin(ordered('outsider'));
    expect(await rig.positions('b')).toEqual([undefined]);
    expect(await rig.pass(1000)).toMatchObject({ changed: false });
    await rig.settle('a');
    expect(await rig.get('b')).toMatchObject({ position: 2, outlook: { waitsFor: 'delay', notBefore: T0 + 1100 } });
    await rig.pass(149);
    expect(await rig.statuses('b')).toEqual(['queued']);
    await rig.pass(1);
    rig.advance(5);
    expect(await rig.statuses('b')).toEqual(['failed']);
    expect(await rig.claim()).toMatchObject([{ id: 'c', waitedMs: 5 }]);
  });

  it('runs a serial stream of children in order, and wakes the parent after the last', async (rig) => {
    await rig.begin('p');
    await rig.spawn(
      'p',
      ids('a', 5).map((id) => serial(id)),
      { width: 2 },
    );
    await rig.settle('p', suspend({ seen: 1 }));
    expect(await rig.drain()).toEqual([...ids('a', 5), 'p']);
    expect(await rig.positions(...ids('a', 5))).toEqual([1, 2, 3, 4, 5]);
  });

  it('frees no width when a held child is canceled', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a', 'b', 'c'], ONE);
    await rig.cancel('b');
    expect([await rig.outcomes('p'), await rig.start()]).toEqual([['b canceled'], ['a']]);
    await rig.retry('b');
    expect(await rig.drain()).toEqual(['b']);
    await rig.settle('a');
    expect(await rig.start()).toEqual(['c']);
  });

  it('admits nothing once the group has closed', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a', 'b', 'c'], { width: 2, failsFast: true });
    await rig.start();
    await rig.settle('a', fail());
    await rig.settle('b');
    expect(await rig.start()).toEqual([]);
  });

  it('counts a child that it finds live, and never holds it, but not one that has ended', async (rig) => {
    await rig.run('ended');
    await rig.begin('p');
    await rig.submit('live');
    await rig.spawn('p', [sharing('ended'), 'a', sharing('live'), 'b'], ONE);
    expect(await rig.start()).toEqual(['live', 'a']);
    await rig.settle('a');
    expect(await rig.start()).toEqual([]);
    await rig.settle('live');
    expect(await rig.start()).toEqual(['b']);
  });

  it('admits a held child that another submission finds, and counts it', async (rig) => {
    await rig.begin('p', 'q');
    await rig.spawn('p', ['a', 'b', ordered('c'), 'd'], ONE);
    const [found] = await rig.accept(sharing('c'));
    expect([found.operation.position, found.operation.outlook.waitsFor]).toEqual([1, undefined]);
    await rig.spawn('q', [sharing('d')]);
    expect(await rig.start()).toEqual(['a', 'c', 'd']);
    for (const id of ['a', 'c']) await rig.settle(id);
    expect(await rig.start()).toEqual([]);
    await rig.settle('d');
    expect(await rig.start()).toEqual(['b']);
  });

  it('holds a child that it reopens, which keeps only a position that it blocks', async (rig) => {
    await rig.run(ordered('shown'), fail());
    await rig.run(serial('blocker', BLOCK), fail());
    await rig.begin('p', serial('behind'));
    await rig.spawn('p', ['a', { id: 'blocker', ifExists: 'retry' }, { id: 'shown', ifExists: 'retry' }], ONE);
    expect([await rig.waitsFor('blocker'), await rig.waitsFor('shown')]).toEqual(['parent', 'parent']);
    expect(await rig.positions('blocker', 'shown')).toEqual([2, undefined]);
    expect((await rig.store.oversight.trouble()).blockedStreams).toEqual([]);
    expect(await rig.start()).toEqual(['a']);
    await rig.settle('a');
    expect(await rig.start()).toEqual(['blocker']);
    await rig.settle('blocker');
    expect((await rig.drain()).sort()).toEqual(['behind', 'shown']);
    expect(await rig.positions('blocker', 'shown')).toEqual([2, 4]);
  });

  it('admits a reopened child only once its canceled attempt has stopped', async (rig) => {
    await rig.begin('p', 'b');
    await rig.cancel('b');
    await rig.spawn('p', ['a', { id: 'b', ifExists: 'retry' }, 'c'], ONE);
    expect(await rig.drain()).toEqual(['a']);
    await rig.settle('b');
    expect(await rig.drain()).toEqual(['b', 'c']);
  });
}
