import { expect } from 'vitest';
import type { JournalRange, NewEntry, SideJournal } from '../store.js';
import { again, entries, fail, span, suspend } from './builders.js';
import type { It, Rig } from './rig.js';

const OUTPUT = { journal: 'output' } as const;
const LOGS = { journal: 'logs' } as const;

const range = (id: string, given?: Partial<JournalRange>): JournalRange => ({
  ...{ id, after: 0, limit: 1000, maxBytes: 2 ** 30 },
  ...given,
});

/** The entries of one journal, as `1 "text"`. */
async function read({ store }: Rig, id: string, journal?: SideJournal) {
  return (await store.readJournal(range(id, { journal }))).entries.map(({ position, text }) => `${position} ${text}`);
}

export function sideJournals(it: It): void {
  it('gives each journal its own positions and names, and applies the appends of a write in order', async (rig) => {
    await rig.begin('a', 'b');
    const to = (id: string, journal: SideJournal | undefined, ...drafts: (string | NewEntry)[]) => ({
      ...rig.lease(id),
      journal,
      entries: entries(...drafts),
    });
    const { appended } = await rig.store.write({
      append: [
        to('a', 'output', { name: 'n', text: '1' }, '2'),
        to('a', undefined, { name: 'n', text: '3' }),
        to('b', 'output', '4'),
        to('a', 'logs', { name: 'n', text: '5' }),
        to('a', 'output', '6', { name: 'n', text: '7' }),
        to('a', 'logs', { name: 'n', replaces: true, text: '8' }),
        to('a', 'output', '9'),
      ],
    });
    const written = (position: number) => ({ kind: 'written', position, at: rig.now() });
    expect(appended).toEqual([...[2, 1, 1, 1].map(written), { kind: 'taken' }, written(2), written(3)]);
    expect(await read(rig, 'a', 'output')).toEqual(['1 1', '2 2', '3 9']);
    expect([await read(rig, 'a'), await read(rig, 'a', 'logs'), await read(rig, 'b')]).toEqual([['1 3'], ['2 8'], []]);
    const named = await rig.store.readJournal({ id: 'a', ...LOGS, names: ['n', 'none'] });
    expect(named.entries).toEqual([{ position: 2, at: rig.now(), text: '8' }]);
  });

  it('takes nothing from a lease that is lost or canceled', async (rig) => {
    await rig.begin('a', 'b');
    const first = rig.lease('a');
    await rig.settle('a', again());
    await rig.start();
    expect(await rig.append(first, '1', OUTPUT)).toBe('lost');
    expect(await rig.append({ id: 'a', fence: rig.lease('b').fence }, '1', OUTPUT)).toBe('lost');
    await rig.cancel('b');
    expect(await rig.append('b', '1', LOGS)).toBe('lost');
    expect([await read(rig, 'a', 'output'), await read(rig, 'b', 'logs')]).toEqual([[], []]);
  });

  it('is no part of the main journal, and lasts until the operation is removed', async (rig) => {
    await rig.begin('a');
    await rig.append('a', '1', LOGS);
    await rig.settle('a', again());
    expect((await rig.claim())[0].hasOutput).toBeUndefined();
    await rig.send({ ...rig.lease('a'), ...OUTPUT, entries: entries(...span(1, 200).map(String)) });
    await rig.settle('a', suspend());
    expect((await rig.get('a'))?.suspended?.entries).toBe(0);
    await rig.signal('a');
    await rig.cancel('a');
    await rig.act({ kind: 'retry', fresh: true }, 'a');
    const [{ hasOutput, hasJournal }] = await rig.claim();
    expect([hasOutput, hasJournal]).toEqual([true, undefined]);
    await rig.settle('a', fail());
    expect([await read(rig, 'a'), await read(rig, 'a', 'logs')]).toEqual([[], ['1 1']]);
    expect(await read(rig, 'a', 'output')).toHaveLength(200);

    await rig.remove('a');
    await rig.submit('a');
    expect((await rig.claim())[0].hasOutput).toBeUndefined();
    await rig.append('a', '2', OUTPUT);
    await rig.pass(0);
    expect([await read(rig, 'a', 'output'), await read(rig, 'a', 'logs')]).toEqual([['1 2'], []]);
  });

  it('reads many ranges at once, each by its own limits', async (rig) => {
    await rig.begin('a', 'b');
    const long = JSON.stringify('é'.repeat(2000));
    await rig.send({ ...rig.lease('a'), ...OUTPUT, entries: entries(...span(1, 70).map(String)) });
    await rig.send({ ...rig.lease('b'), ...OUTPUT, entries: entries('"\\u0000é"', long, '3') });
    await rig.append('a');
    for (const at of span(1, 40)) await rig.append('a', { name: `${at % 3}`, replaces: true, text: `${at}` }, LOGS);

    const cases: [JournalRange, positions: number[], more: boolean][] = [
      [range('a', OUTPUT), span(1, 70), false],
      [range('a', { ...OUTPUT, after: 15, limit: 3 }), [16, 17, 18], true],
      [range('a', { ...OUTPUT, after: 60, limit: 10 }), span(61, 70), false],
      [range('a', { ...OUTPUT, after: 66, maxBytes: 3 }), [67, 68], true],
      [range('a', { ...OUTPUT, after: 70 }), [], false],
      [range('unknown', OUTPUT), [], false],
      [range('b', { ...OUTPUT, maxBytes: 3000 }), [1, 2], true],
      [range('b', LOGS), [], false],
      [range('a', { ...LOGS, limit: 2 }), [38, 39], true],
      [range('a', { ...LOGS, after: 30 }), [38, 39, 40], false],
      [range('a'), [1], false],
    ];
    const pages = await rig.store.readJournals(cases.map(([query]) => query));
    expect(pages.map((page) => [page.entries.map(({ position }) => position), page.more])).toEqual(
      cases.map(([, ...expected]) => expected),
    );
    expect(pages[6].entries.map(({ text }) => text)).toEqual(['"\\u0000é"', long]);
    expect(pages).toEqual(await Promise.all(cases.map(([query]) => rig.store.readJournal(query))));
    expect(await rig.store.readJournals([])).toEqual([]);
  });

  it('reads many main journals at once, when some are large', async (rig) => {
    const texts = { a: '1', b: `"${'b'.repeat(600_000)}"`, c: `"${'c'.repeat(600_000)}"`, d: '4' };
    await rig.begin(...Object.keys(texts));
    for (const [id, text] of Object.entries(texts)) await rig.append(id, text);
    const pages = await rig.store.readJournals(['a', 'b', 'unknown', 'c', 'd', 'a'].map((id) => range(id)));
    const read = pages.map((page) => page.entries.map(({ text }) => text));
    expect(read).toEqual([['1'], [texts.b], [], [texts.c], ['4'], ['1']]);
  });
}
