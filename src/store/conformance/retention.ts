import { expect } from 'vitest';
import { ABANDONED_FILES_RECORDS, REMOVED_FILES_RECORDS } from '../store.js';
import { again, fail, KEEP_MS, keyed, LEASE_MS, numbered, serial, succeed } from './builders.js';
import { type It, type Rig, T0 } from './rig.js';

const terms = { keepForMs: 100, keepFailedForMs: 200 };

const foldersOf = ({ lease }: Rig, ...ids: string[]) => ids.map((id) => `${id}.${lease(id).fence}`);

export function retention(it: It): void {
  it('keeps each outcome for its time, counted from its end', async (rig) => {
    await rig.submit({ id: 'a', terms }, { id: 'b', terms }, { id: 'c', terms });
    await rig.start({ limit: 2 });
    rig.advance(1000);
    await rig.settle('a');
    await rig.settle('b', fail());
    await rig.cancel('c');
    await rig.pass(99);
    expect(await rig.statuses('a', 'b', 'c')).toEqual(['succeeded', 'failed', 'canceled']);
    await rig.pass(1);
    expect(await rig.statuses('a', 'b', 'c')).toEqual(['gone', 'failed', 'gone']);
    await rig.pass(100);
    expect(await rig.listed()).toEqual([]);
    expect(await rig.store.attempts('b')).toEqual([]);
  });

  it('keeps a dead letter for ever unless told otherwise', async ({ run, pass, statuses }) => {
    await run('a', fail());
    await pass(1000 * KEEP_MS);
    expect(await statuses('a')).toEqual(['failed']);
  });

  it('removes at once what has a retention of zero', async ({ run, pass, statuses }) => {
    await run({ id: 'a', terms: { keepForMs: 0 } });
    await run({ id: 'b', terms: { keepFailedForMs: 0 } }, fail());
    await pass(0);
    expect(await statuses('a', 'b')).toEqual(['gone', 'gone']);
  });

  it('removes nothing live, even what had ended before', async (rig) => {
    await rig.run({ id: 'retried', terms }, fail());
    await rig.run({ id: 'reopened', terms }, fail());
    await rig.run({ id: 'backing-off', terms }, again({ delayMs: KEEP_MS }));
    await rig.begin(serial('running', {}, { terms }), serial('behind', {}, { terms }), numbered(2, { terms }));
    await rig.retry('retried');
    await rig.submit({ id: 'reopened', ifExists: 'reopen', terms });
    await rig.pass(1000);
    expect(await rig.store.ended(['retried', 'reopened', 'backing-off', 'running', 'behind', 'n2'])).toEqual([]);
  });

  it('reports the files of what it removes, once', async ({ run, pass, lease }) => {
    await run({ id: 'a', terms }, again());
    await run({ id: 'a', ifExists: 'share' }, succeed('1', '["f"]'));
    await run({ id: 'no-files', terms });
    expect((await pass(99)).removedWithFiles).toEqual([]);
    expect((await pass(1)).removedWithFiles).toEqual([lease('a')]);
    expect((await pass(1)).removedWithFiles).toEqual([]);
  });

  it('records the files of what it removes, by a sweep or by hand', async (rig) => {
    for (const id of ['swept', 'deleted', 'kept'])
      await rig.run({ id, terms: id === 'swept' ? terms : {} }, succeed('1', '["f"]'));
    await rig.run({ id: 'no-files', terms });
    await rig.pass(100);
    await rig.remove('deleted');
    expect(await rig.recorded(REMOVED_FILES_RECORDS)).toEqual(foldersOf(rig, 'deleted', 'swept'));
    expect(await rig.recorded(ABANDONED_FILES_RECORDS)).toEqual([]);
  });

  it('records the files of a lease that it gives up without a success', async (rig) => {
    await rig.begin('canceled', 'failed', 'lapsed', 'retried', 'succeeded', 'no-files', 'renewed');
    await rig.cancel('canceled');
    const verdicts = { canceled: succeed(), failed: fail(), retried: again(), succeeded: succeed() };
    for (const [id, verdict] of Object.entries(verdicts)) await rig.settle(id, verdict, { hasFiles: true });
    await rig.settle('succeeded', fail(), { hasFiles: true });
    await rig.settle('no-files', fail());
    rig.advance(LEASE_MS);
    await rig.renew('renewed');
    for (const id of ['lapsed', 'renewed']) await rig.settle(id, again(), { ifLapsed: true });
    expect(await rig.recorded(ABANDONED_FILES_RECORDS)).toEqual(
      foldersOf(rig, 'canceled', 'failed', 'lapsed', 'retried'),
    );
  });

  it('gives the same attempt another fence in another store', async (rig) => {
    const other = await rig.elsewhere();
    for (const each of [rig, other]) await each.run('a');
    expect(other.lease('a')).not.toEqual(rig.lease('a'));
  });

  const shared = { id: 'a', ifExists: 'reopen', awaitsFetch: true } as const;
  async function fetch({ store, get }: Rig, keepForMs: number) {
    await store.write({ fetched: [{ id: 'a', keepForMs }] });
    return (await get('a'))?.keptUntil;
  }

  it('a fetch shortens the retention from now, and a second extends nothing', async (rig) => {
    await rig.run('a');
    await rig.pass(1000);
    expect(await fetch(rig, 100)).toBe(T0 + 1100);
    await rig.pass(99);
    expect(await fetch(rig, 100)).toBe(T0 + 1100);
    await rig.pass(1);
    expect([await rig.statuses('a'), await fetch(rig, 0)]).toEqual([['gone'], undefined]);
  });

  it('a fetch never lengthens the retention, and counts only after a success', async (rig) => {
    await rig.run('a', fail());
    expect(await fetch(rig, 0)).toBeUndefined();
    await rig.submit(shared);
    await fetch(rig, 0);
    await rig.drain();
    expect([await fetch(rig, 0), await fetch(rig, 2 * KEEP_MS)]).toEqual([T0 + KEEP_MS, T0 + KEEP_MS]);
  });

  it('waits for a fetch for each submit, but not for a repeat', async (rig) => {
    await rig.submit(shared, keyed('a', 'k', shared), keyed('a', 'k', shared));
    await rig.submit(numbered(1, shared), numbered(1, shared));
    await rig.drain();
    expect([await fetch(rig, 5), await fetch(rig, 5), await fetch(rig, 5)]).toEqual([
      T0 + KEEP_MS,
      T0 + KEEP_MS,
      T0 + 5,
    ]);
  });

  it('a submit after the last fetch gets the whole retention back', async (rig) => {
    await rig.run(shared);
    await fetch(rig, 0);
    await fetch(rig, 0);
    await rig.submit(shared);
    await rig.pass(1000);
    expect((await rig.get('a'))?.keptUntil).toBe(T0 + KEEP_MS);
    expect(await fetch(rig, 0)).toBe(T0 + 1000);
  });
}
