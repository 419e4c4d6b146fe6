import { expect } from 'vitest';
import { CANCELED, EXPIRED } from '../failures.js';
import { CHILD_BATCH } from '../store.js';
import {
  again,
  awaiting,
  BOOM,
  claimOf,
  fail,
  ids,
  ordered,
  STARTED,
  serial,
  sharing,
  span,
  submission,
  succeed,
  suspend,
} from './builders.js';
import { followUp, runFollowUps } from './following-up.js';
import { type It, T0 } from './rig.js';

export function children(it: It): void {
  it('accepts children in order, as any submission, with a parent and a lineage', async (rig) => {
    await rig.begin('p');
    await rig.submit('known');
    const drafts = [
      serial('a'),
      serial('b'),
      { id: 'urgent', priority: 1, followUps: [followUp()] },
      { id: 'later', delayMs: 100 },
      sharing('known'),
    ];
    await rig.append('p', STARTED, { children: { submissions: drafts.map(submission), lineage: '["p"]' } });
    const parents = (await rig.store.list({ limit: 10, oldestFirst: true })).operations.map(({ parent }) => parent);
    expect(parents).toEqual([undefined, undefined, 'p', 'p', 'p', 'p']);
    expect(await rig.get('b')).toMatchObject({ parent: 'p', position: 2, outlook: { waitsFor: 'stream' } });
    const claimed = (await rig.claim()).map(({ id, lineage, hasJournal }) => [id, lineage, hasJournal]);
    expect(claimed).toEqual([
      ['urgent', '["p"]', undefined],
      ['known', undefined, undefined],
      ['a', '["p"]', undefined],
    ]);
    await rig.settle('urgent');
    expect(await runFollowUps(rig)).toMatchObject([{ cause: { id: 'urgent' } }]);
  });

  it('neither reports nor cancels a child that is in no group', async (rig) => {
    await rig.begin('p');
    await rig.append('p', STARTED, { children: { submissions: ['a', 'b'].map(submission) } });
    await rig.start({ limit: 1 });
    await rig.settle('a');
    const { closedGroups } = await rig.store.write({ settle: [{ ...rig.lease('p'), verdict: succeed() }] });
    await rig.pass(0);
    expect([closedGroups, await rig.texts('p')]).toEqual([undefined, [STARTED]]);
    expect(await rig.statuses('a', 'b')).toEqual(['succeeded', 'queued']);
  });

  it('starts no child for an append that is not written', async (rig) => {
    await rig.begin('p');
    const once = (id: string) => ({ ...awaiting(rig.lease('p'), [id]), entries: [{ name: 'call', text: STARTED }] });
    const { appended, claimed } = await rig.store.write({ append: [once('a'), once('b')], claim: claimOf() });
    expect([appended, claimed]).toMatchObject([[{ kind: 'written' }, { kind: 'taken' }], [{ id: 'a' }]]);
    await rig.settle('p', again());
    expect(await rig.spawn('p', ['c'])).toBe('lost');
    expect(await rig.listed()).toEqual(['a', 'p']);
  });

  it("appends each child's outcome in the commit that ends it", async (rig) => {
    await rig.begin('p');
    const drafts = ['good', 'filed', 'bad', 'canceled', { id: 'expired', terms: { startWithinMs: 100 } }];
    await rig.spawn('p', drafts, { name: 'map-1', indexes: [7, 0, 99_999, 3, 4] });
    await rig.start({ limit: 4 });
    await rig.settle('good', again());
    await rig.start({ limit: 1 });
    rig.advance(10);
    await rig.settle('good', succeed('[1]'));
    await rig.settle('filed', succeed('null', '["f"]'));
    await rig.settle('bad', fail());
    await rig.cancel('canceled');
    await rig.settle('canceled');
    await rig.pass(90);
    const group = 'map-1';
    expect(await rig.childOutcomes('p')).toEqual([
      { group, index: 7, id: 'good', status: 'succeeded', result: [1] },
      { group, index: 0, id: 'filed', status: 'succeeded', result: null, hasFiles: true },
      { group, index: 99_999, id: 'bad', status: 'failed', error: JSON.parse(BOOM.error) },
      { group, index: 3, id: 'canceled', status: 'canceled', error: JSON.parse(CANCELED.error) },
      { group, index: 4, id: 'expired', status: 'failed', error: JSON.parse(EXPIRED.error) },
    ]);
    expect((await rig.journal('p')).map(({ at }) => at - T0)).toEqual([0, 10, 10, 10, 10, 100]);
  });

  it('gives an outcome once, which outlasts the child', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', [{ id: 'a', terms: { keepForMs: 0 } }]);
    await rig.start();
    await rig.settle('a', fail());
    await rig.retry('a');
    await rig.drain();
    await rig.pass(0);
    expect([await rig.statuses('a'), await rig.outcomes('p')]).toEqual([['gone'], ['a failed']]);
  });

  it('wakes the parent only when a group has none pending', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a', 'b']);
    await rig.spawn('p', ['c'], { indexes: [2] });
    await rig.spawn('p', ['other'], { name: 'another' });
    await rig.start();
    await rig.settle('a');
    await rig.settle('p', suspend({ waitsFor: 'children', seen: 3 }));
    await rig.settle('b', fail());
    expect((await rig.get('p'))?.suspended).toEqual({ waitsFor: 'children', entries: 5 });
    const { claimed } = await rig.store.write({
      settle: [{ ...rig.lease('c'), verdict: succeed() }],
      claim: claimOf(),
    });
    expect(claimed).toMatchObject([{ id: 'p', hasJournal: true }]);
  });

  for (const first of ['p', 'a']) {
    it(`wakes a parent that suspends in the write that ends its child, with ${first} first`, async (rig) => {
      await rig.begin('p');
      await rig.spawn('p', ['a']);
      await rig.start();
      const settle = [
        { ...rig.lease('p'), verdict: suspend({ seen: 1 }) },
        { ...rig.lease('a'), verdict: succeed() },
      ];
      await rig.store.write({ settle: first === 'p' ? settle : settle.reverse() });
      expect(await rig.start()).toEqual(['p']);
    });
  }

  it('wakes a parent whose child a claim or a sweep finds overdue', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', [{ id: 'a', terms: { startWithinMs: 100 } }]);
    await rig.settle('p', suspend({ seen: 1 }));
    rig.advance(100);
    const started = await rig.start();
    await rig.pass(0);
    expect([...started, ...(await rig.start())]).toEqual(['p']);
    expect(await rig.outcomes('p')).toEqual(['a failed']);
  });

  it('adds to an open group that has none pending', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a'], { failsFast: true });
    await rig.drain();
    expect(await rig.spawn('p', ['b'], { failsFast: true, indexes: [1] })).toBe('written');
    await rig.settle('p', suspend({ seen: 3 }));
    expect(await rig.drain()).toEqual(['b', 'p']);
  });

  it("gives the outcome of a child that has ended already, after the append's own entries", async (rig) => {
    await rig.run('good', succeed('[1]'));
    await rig.run('bad', fail());
    await rig.begin('p', 'q');
    const append = [awaiting(rig.lease('p'), [sharing('good'), sharing('bad')])];
    expect((await rig.store.write({ append })).appended).toEqual([{ kind: 'written', position: 1, at: T0 }]);
    expect((await rig.texts('p'))[0]).toBe(STARTED);
    expect((await rig.childOutcomes('p')).sort((a, b) => a.index - b.index)).toEqual([
      { group: 'of-p', index: 0, id: 'good', status: 'succeeded', result: [1] },
      { group: 'of-p', index: 1, id: 'bad', status: 'failed', error: JSON.parse(BOOM.error) },
    ]);
    await rig.spawn('q', [sharing('good'), 'new']);
    await rig.settle('p', suspend({ seen: 2 }));
    await rig.settle('q', suspend({ seen: 1 }));
    expect(await rig.statuses('p', 'q')).toEqual(['queued', 'running']);
    expect((await rig.get('good'))?.parent).toBeUndefined();
  });

  it('gives one outcome to each group, in the order in which the child joined them', async (rig) => {
    await rig.begin('p', 'q');
    await rig.spawn('p', [ordered('a')], { name: 'z' });
    await rig.spawn('q', [sharing('a')], { indexes: [5] });
    await rig.spawn('p', [sharing('a')], { name: 'b' });
    await rig.settle('q', suspend({ seen: 1 }));
    expect(await rig.drain()).toEqual(['a', 'q']);
    expect(await rig.childOutcomes('p')).toMatchObject([{ group: 'z' }, { group: 'b' }]);
    expect(await rig.childOutcomes('q')).toMatchObject([{ group: 'of-q', index: 5 }]);
    expect(await rig.get('a')).toMatchObject({ parent: 'p', position: 1 });
  });

  it('gives an outcome for each time that one group was given a child', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a', sharing('b')], { width: 1 });
    await rig.spawn('p', [sharing('b'), sharing('a'), 'c'], { width: 1, indexes: [2, 3, 4] });
    await rig.settle('p', suspend({ seen: 2 }));
    expect(await rig.drain()).toEqual(['a', 'b', 'c', 'p']);
    const given = (await rig.childOutcomes('p')).map(({ index, id }) => `${index} ${id}`);
    expect(given.sort()).toEqual(['0 a', '1 b', '2 b', '3 a', '4 c']);
  });

  it('takes a full batch, and gives every outcome a position of its own', async (rig) => {
    const all = ids('a', CHILD_BATCH);
    await rig.begin('p');
    await rig.spawn('p', all);
    await rig.settle('p', suspend({ seen: 1 }));
    expect(await rig.drain({ limit: 200 })).toEqual([...all, 'p']);
    expect((await rig.journal('p')).map(({ position }) => position)).toEqual(span(1, CHILD_BATCH + 1));
    const outcomes = (await rig.childOutcomes('p')).sort((a, b) => a.index - b.index);
    expect(outcomes.map(({ id }) => id)).toEqual(all);
  });
}
