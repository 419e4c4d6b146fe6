import { expect } from 'vitest';
import { ENDED_ENTRY } from '../store.js';
import { again, claimOf, entries, fail, ids, LEASE_MS, span, submission, succeed, suspend } from './builders.js';
import { type It, type Rig, T0 } from './rig.js';

const named = (name: string, text = '1') => ({ name, text });
const replacing = (name: string, text: string) => ({ name, text, replaces: true });
const numbered = async ({ journal }: Rig, id: string) =>
  (await journal(id)).map(({ position, text }) => `${position} ${text}`);

export function journal(it: It): void {
  it('is empty for an unknown id, and until the first entry', async ({ submit, store }) => {
    await submit('a');
    const empty = { entries: [], more: false, now: T0 };
    for (const id of ['nobody', 'a']) {
      expect(await store.readJournal({ id, after: 0, limit: 10, maxBytes: 100 })).toEqual(empty);
      expect(await store.readJournal({ id, names: ['n'] })).toEqual(empty);
    }
    expect((await store.write({ accept: [submission('b')] })).appended).toBeUndefined();
  });

  it("numbers each operation's entries from 1, and applies the appends of a write in order", async (rig) => {
    await rig.begin('a', 'b');
    await rig.append('a', '1');
    rig.advance(5);
    const { appended } = await rig.store.write({
      append: [
        { ...rig.lease('a'), entries: entries('2', named('n', '3')) },
        { ...rig.lease('b'), entries: [named('n')] },
        { id: 'a', entries: entries('"lost"', named('n')) },
        { id: 'nobody', entries: entries('1') },
        { id: 'a', entries: entries('4') },
      ],
    });
    const written = (position: number) => ({ kind: 'written', position, at: T0 + 5 });
    expect(appended).toEqual([written(3), written(1), { kind: 'taken' }, { kind: 'lost' }, written(4)]);
    expect(await rig.journal('a')).toEqual(
      span(1, 4).map((position) => ({ position, at: position === 1 ? T0 : T0 + 5, text: `${position}` })),
    );
  });

  it('lets the first entry with a name win, and writes nothing of an append that loses', async (rig) => {
    await rig.run('a', again());
    await rig.start();
    await rig.signal('a', named('n'));
    await rig.append('a', named('old', '2'));
    const loser = [replacing('old', '"lost"'), named('other'), named('n', '"lost"')];
    expect(await rig.send({ ...rig.lease('a'), entries: loser, keepsFiles: true, resetsFailures: true })).toBe('taken');
    expect(await rig.append('a', named('other', '3'))).toBe('written');
    expect(await numbered(rig, 'a')).toEqual(['1 1', '2 2', '3 3']);
    await rig.settle('a', again());
    expect((await rig.get('a'))?.folders).toBeUndefined();
    expect(await rig.claim()).toMatchObject([{ failures: 2 }]);
  });

  it('replaces an entry with one at the end, and leaves a gap', async (rig) => {
    await rig.begin('a');
    await rig.send({ ...rig.lease('a'), entries: entries(replacing('n', '"first"'), '"kept"') });
    const append = ['"second"', '"third"'].map((text) => ({ ...rig.lease('a'), entries: [replacing('n', text)] }));
    expect((await rig.store.write({ append })).appended).toMatchObject([{ position: 3 }, { position: 4 }]);
    expect(await numbered(rig, 'a')).toEqual(['2 "kept"', '4 "third"']);
    expect(await rig.append('a', named('n'))).toBe('taken');
    expect((await rig.store.readJournal({ id: 'a', names: ['n'] })).entries).toMatchObject([{ position: 4 }]);
    const page = (after: number) => rig.store.readJournal({ id: 'a', after, limit: 1, maxBytes: 100 });
    expect(await page(0)).toMatchObject({ entries: [{ position: 2 }], more: true });
    expect(await page(2)).toMatchObject({ entries: [{ position: 4 }], more: false });
  });

  it('takes a fenced append only while the lease holds, even past its time', async (rig) => {
    await rig.run('a', again());
    const old = rig.lease('a');
    expect(await rig.append(old)).toBe('lost');
    await rig.begin('b');
    await rig.pass(LEASE_MS);
    expect(await rig.append('a', named('n'))).toBe('written');
    expect(await rig.append(old, named('n'))).toBe('lost');
    expect(await rig.append({ ...rig.lease('a'), fence: 'other' })).toBe('lost');
    await rig.cancel('b');
    expect(await rig.append('b')).toBe('lost');
    await rig.retry('b');
    expect(await rig.append('b')).toBe('lost');
    await rig.settle('a', suspend());
    expect(await rig.append('a')).toBe('lost');
    expect([await rig.texts('a'), await rig.texts('b')]).toEqual([['1'], []]);
  });

  it('takes an unfenced append only while the operation is live, and starts nothing early for it', async (rig) => {
    await rig.run('succeeded');
    await rig.run('failed', fail());
    await rig.begin('leased', 'canceled', { id: 'delayed', delayMs: 100 });
    await rig.cancel('canceled');
    await rig.submit('queued');
    for (const id of ['leased', 'delayed', 'queued']) expect(await rig.signal(id), id).toBe('written');
    for (const id of ['succeeded', 'failed', 'canceled']) expect(await rig.signal(id), id).toBe('lost');
    expect(await rig.start()).toEqual(['queued']);
    expect(await rig.renew('leased')).toBe('held');
  });

  it('appends after the accepts of a write, and before its settlements and its claim', async (rig) => {
    await rig.begin('a');
    const written = await rig.store.write({
      accept: [submission('b'), submission('plain')],
      append: [
        { id: 'b', entries: entries('1') },
        { ...rig.lease('a'), entries: entries('1') },
      ],
      settle: [{ ...rig.lease('a'), verdict: fail() }],
      claim: claimOf(),
    });
    expect(written.claimed.map(({ id, hasJournal }) => [id, hasJournal])).toEqual([
      ['b', true],
      ['plain', undefined],
    ]);
    expect(await rig.texts('a')).toEqual(['1', ENDED_ENTRY]);
  });

  it('reads in pages, by count and by bytes', async ({ begin, send, advance, store }) => {
    await begin('a');
    // Each text is 6 bytes, and 4 characters.
    await send({ id: 'a', entries: entries(...Array(5).fill('"éé"')) });
    advance(5);
    async function page(after: number, limit: number, maxBytes: number) {
      const { entries, more, now } = await store.readJournal({ id: 'a', after, limit, maxBytes });
      expect(now).toBe(T0 + 5);
      return [entries.map(({ position }) => position), more];
    }
    expect(await page(0, 2, 1000)).toEqual([[1, 2], true]);
    expect(await page(3, 2, 1000)).toEqual([[4, 5], false]);
    expect(await page(5, 2, 1000)).toEqual([[], false]);
    expect(await page(9, 2, 1000)).toEqual([[], false]);
    expect(await page(0, 10, 1)).toEqual([[1], true]);
    expect(await page(0, 10, 12)).toEqual([[1, 2], true]);
    expect(await page(0, 10, 13)).toEqual([[1, 2, 3], true]);
    expect(await page(3, 10, 12)).toEqual([[4, 5], false]);
  });

  it('reads by names, in the order of positions', async ({ begin, send, store }) => {
    await begin('a');
    await send({ id: 'a', entries: ids('n', 12).map((name) => named(name, `"${name}"`)) });
    expect(await store.readJournal({ id: 'a', names: ['n10', 'absent', 'n2'] })).toEqual({
      entries: [2, 10].map((position) => ({ position, at: T0, text: `"n${position}"` })),
      more: false,
      now: T0,
    });
    expect((await store.readJournal({ id: 'a', names: [] })).entries).toEqual([]);
  });

  it('resets the failures when an append says so', async (rig) => {
    await rig.run('a', again());
    await rig.start();
    await rig.append('a');
    await rig.settle('a', again());
    expect(await rig.claim()).toMatchObject([{ attempt: 3, failures: 2, hasJournal: true }]);
    await rig.append('a', '1', { resetsFailures: true });
    expect((await rig.pass(LEASE_MS)).lapsed).toMatchObject([{ failures: 0 }]);
    await rig.store.write({
      append: [{ ...rig.lease('a'), entries: entries('1'), resetsFailures: true }],
      settle: [{ ...rig.lease('a'), verdict: again() }],
    });
    expect(await rig.claim()).toMatchObject([{ attempt: 4, failures: 1 }]);
  });

  it('marks a failure or a cancel in a journal, and begins none for that', async (rig) => {
    await rig.begin('succeeded', 'retried', 'failed', 'canceled', 'plain');
    await rig.submit({ id: 'expired', terms: { startWithinMs: 100 } });
    for (const id of ['succeeded', 'retried', 'failed', 'canceled', 'expired']) await rig.signal(id, '1');
    await rig.cancel('canceled');
    const verdicts = { succeeded: succeed(), retried: again(), failed: fail(), canceled: fail(), plain: fail() };
    for (const [id, verdict] of Object.entries(verdicts)) await rig.settle(id, verdict);
    await rig.pass(100);
    for (const id of ['failed', 'canceled', 'expired']) expect(await rig.texts(id), id).toEqual(['1', ENDED_ENTRY]);
    for (const id of ['succeeded', 'retried']) expect(await rig.texts(id), id).toEqual(['1']);
    expect(await rig.texts('plain')).toEqual([]);
  });

  it('goes with its operation, so that the same id begins again', async (rig) => {
    const both = ['swept', 'deleted'];
    await rig.begin({ id: 'swept', terms: { keepForMs: 100 } }, 'deleted');
    for (const id of both) {
      await rig.send({ id, entries: entries('"old"', named('n'), named('m')) });
      await rig.settle(id);
    }
    await rig.pass(100);
    await rig.remove('deleted');
    for (const id of both) {
      expect(await rig.texts(id)).toEqual([]);
      await rig.submit(id);
      expect((await rig.claim()).map(({ hasJournal }) => hasJournal)).toEqual([undefined]);
      expect(await rig.append(id, named('n', '"new"'))).toBe('written');
      await rig.pass(0);
      expect(await numbered(rig, id)).toEqual(['1 "new"']);
      expect((await rig.store.readJournal({ id, names: ['m'] })).entries).toEqual([]);
    }
  });
}
