import { expect } from 'vitest';
import { fail, ids, sharing, span, succeed, suspend } from './builders.js';
import type { It } from './rig.js';
import { expectHint, race } from './two-handles.js';

const ROUNDS = 12;

export function waitingRaces(it: It): void {
  it('keeps journals, waits and groups when it is closed and opened again', async (rig) => {
    await rig.begin('p', 'q');
    await rig.spawn('p', ['a', 'b'], { width: 1 });
    await rig.spawn('q', ['c']);
    await rig.settle('p', suspend({ seen: 1 }));
    await rig.cancel('q');
    await rig.close();
    const next = await rig.another();
    await next.pass(0);
    expect(await next.drain()).toEqual(['a', 'b', 'p']);
    expect(await next.outcomes('p')).toEqual(['a succeeded', 'b succeeded']);
  });

  it('loses no signal that meets a suspend', async (rig) => {
    const other = await rig.another();
    await rig.submit(...ids('a', ROUNDS));
    for (const id of await rig.start()) await Promise.all([rig.settle(id, suspend()), other.signal(id)]);
    expect(await rig.start()).toEqual(ids('a', ROUNDS));
  });

  it('loses no signal that meets a claim', async (rig) => {
    const other = await rig.another();
    for (const id of ids('a', ROUNDS)) {
      await rig.submit(id);
      const [started] = await Promise.all([rig.start(), other.signal(id)]);
      // A claim may pass over an operation that another write has locked.
      if (started.length === 0) await rig.start();
      await rig.settle(id, suspend());
      expect(await rig.drain()).toEqual([id]);
    }
  });

  it('wakes once when a signal meets the timer', async (rig) => {
    const other = await rig.another();
    for (const id of ids('a', ROUNDS)) {
      await rig.run(id, suspend({ wakeAt: rig.now() + 1 }));
      await Promise.all([rig.pass(1), other.signal(id)]);
      expect(await rig.drain()).toEqual([id]);
    }
  });

  it('has one winner for each name, and leaves no gap', async (rig) => {
    await rig.begin('a');
    const lease = rig.lease('a');
    const kinds = await race(rig, 20, async ({ append, signal }, at) => {
      const entry = { name: `n${Math.floor(at / 2)}`, text: `${at}` };
      return [await (at % 2 ? signal('a', entry) : append(lease, entry))];
    });
    const winners = kinds.flatMap((kind, at) => (kind === 'written' ? [`${at}`] : []));
    expect((await rig.texts('a')).sort()).toEqual(winners.sort());
    expect((await rig.journal('a')).map(({ position }) => position)).toEqual(span(1, 10));
  });

  it('wakes a parent whose last children end as it suspends', async (rig) => {
    const other = await rig.another();
    for (const id of ids('p', ROUNDS)) {
      await rig.begin(id);
      await rig.spawn(id, ids(`${id}-`, 2));
      const [first, second] = await rig.claim();
      await Promise.all([other.settle(first), rig.settle(id, suspend({ seen: 1 })), rig.settle(second)]);
      expect([await rig.drain(), (await rig.outcomes(id)).length]).toEqual([[id], 2]);
    }
  });

  it('gives one outcome for a child that ends as a group finds it', async (rig) => {
    const other = await rig.another();
    await rig.begin('p');
    await rig.submit(...ids('a', ROUNDS));
    for (const child of await rig.claim())
      await Promise.all([other.settle(child), rig.spawn('p', [sharing(child.id)], { name: child.id })]);
    expect(await rig.outcomes('p')).toEqual(ids('a', ROUNDS).map((id) => `${id} succeeded`));
  });

  it('leaves no child running when a cancel meets its start', async (rig) => {
    const other = await rig.another();
    await rig.submit(...ids('p', ROUNDS));
    for (const id of await rig.start()) await Promise.all([rig.spawn(id, [`${id}-child`]), other.cancel(id)]);
    await rig.pass(0);
    expect(await rig.start()).toEqual([]);
  });

  it('gives each child its own outcome, once, when sweeps meet settlements', async (rig) => {
    const all = ids('a', ROUNDS);
    await rig.begin('p');
    await rig.spawn('p', all);
    const leases = await rig.claim();
    await rig.settle('p', fail());
    await race(rig, ROUNDS, ({ settle, store }, at) => Promise.all([settle(leases.at(-1 - at)), store.sweep(2)]));
    await rig.pass(0);
    const truth = (await rig.statuses(...all)).map((status, at) => `${all[at]} ${status}`);
    expect((await rig.outcomes('p')).sort()).toEqual(truth.sort());
  });

  it('holds a width when children end, and more are added, at once', async (rig) => {
    const other = await rig.another();
    await rig.begin('p');
    await rig.spawn('p', ids('a', 4), { width: 4 });
    for (const round of span(1, 4)) {
      const leases = await rig.claim();
      expect(leases).toHaveLength(4);
      const indexes = span(4 * round, 4 * round + 3);
      await Promise.all([
        ...leases.map((lease, at) => (at % 2 ? rig : other).settle(lease)),
        other.spawn(rig.lease('p'), ids(`b${round}-`, 4), { width: 4, indexes }),
      ]);
    }
    expect(await rig.drain()).toHaveLength(4);
  });

  it('ends the children of several parents, though batches name them in opposite orders', async (rig) => {
    const parents = ids('p', 4);
    await rig.begin(...parents);
    for (const id of parents) {
      await rig.spawn(id, ids(`${id}-`, 6));
      await rig.settle(id, suspend({ seen: 1 }));
    }
    await rig.start();
    await race(rig, 6, async ({ store }, at) => {
      const settle = parents.map((id) => ({ ...rig.lease(`${id}-${at + 1}`), verdict: succeed() }));
      return (await store.write({ settle: at % 2 ? settle.reverse() : settle })).settled;
    });
    expect(await rig.start()).toEqual(parents);
    for (const id of parents) expect((await rig.journal(id)).map(({ position }) => position)).toEqual(span(1, 7));
  });

  it('never removes a child with files that a group has just found', async (rig) => {
    const other = await rig.another();
    await rig.begin('p');
    for (const id of ids('a', ROUNDS)) {
      await rig.run({ id, task: id }, succeed('1', '["f"]'));
      const [, { applied }] = await Promise.all([rig.spawn('p', [sharing(id)], { name: id }), other.remove(id)]);
      const hasOutcome = (await rig.outcomes('p')).includes(`${id} succeeded`);
      expect([hasOutcome, await rig.statuses(id)]).toEqual(applied ? [false, ['queued']] : [true, ['succeeded']]);
    }
  });

  // Each cause is set up before anyone listens, since its accepts give the same hint.
  const WAITING = ids('a', 100);

  it('hints that there is work when a signal wakes an operation', async (rig) => {
    await rig.begin(...WAITING);
    await rig.store.write({ settle: WAITING.map((id) => ({ ...rig.lease(id), verdict: suspend() })) });
    await expectHint(rig, 'work', rig.signal);
  });

  it('hints that there is work when it accepts a child', async (rig) => {
    await rig.begin('p');
    await expectHint(rig, 'work', (id) => rig.spawn('p', [id]));
  });

  it('hints that there is work when it admits a child', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a0', ...WAITING], { width: 1 });
    await expectHint(rig, 'work', rig.cancel);
  });
}
