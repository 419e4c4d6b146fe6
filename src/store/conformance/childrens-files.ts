import { expect } from 'vitest';
import { REMOVED_FILES_RECORDS } from '../store.js';
import { fail, ids, KEEP_MS, sharing, succeed } from './builders.js';
import { type It, type Rig, T0 } from './rig.js';

const terms = { keepForMs: 100 };
const WITH_FILES = succeed('1', '["f"]');

/** `p` is leased, and its child `a` has succeeded with files. */
async function childWithFiles(rig: Rig, keepForMs = 100) {
  await rig.begin('p');
  await rig.spawn('p', [{ id: 'a', terms: { keepForMs } }]);
  await rig.start();
  await rig.settle('a', WITH_FILES);
}

export function childrensFiles(it: It): void {
  const losses: Record<string, (rig: Rig) => Promise<unknown>> = {
    'removed by hand': (rig) => rig.remove('p'),
    forgotten: (rig) => rig.act({ kind: 'retry', fresh: true }, 'p'),
    swept: async (rig) => rig.advance(KEEP_MS),
  };

  for (const [loss, lose] of Object.entries(losses)) {
    it(`keeps a child with files until its parent's journal is ${loss}`, async (rig) => {
      await childWithFiles(rig);
      expect(await rig.remove('a')).toMatchObject({ applied: false, operation: { status: 'succeeded' } });
      await rig.cancel('p');
      expect(await rig.pass(100)).toMatchObject({ removedWithFiles: [], nextInMs: KEEP_MS - 100 });
      const kept = await rig.get('a');
      expect([kept?.files, kept?.keptUntil]).toEqual(['["f"]', undefined]);
      expect((await rig.remove('a')).applied).toBe(false);
      await lose(rig);
      expect(await rig.pass(0)).toMatchObject({ removedWithFiles: [rig.lease('a')], changed: true });
      expect(await rig.statuses('a')).toEqual(['gone']);
      expect(await rig.recorded(REMOVED_FILES_RECORDS)).toEqual([`a.${rig.lease('a').fence}`]);
    });
  }

  it('leaves a child its own retention when the parent goes first', async (rig) => {
    await childWithFiles(rig, 1000);
    await rig.settle('p');
    await rig.remove('p');
    await rig.pass(999);
    expect(await rig.get('a')).toMatchObject({ keptUntil: T0 + 1000 });
    expect((await rig.remove('a')).applied).toBe(true);
  });

  it('still removes a kept child that a caller asked for long after it was due', async (rig) => {
    await childWithFiles(rig);
    await rig.pass(KEEP_MS);
    await rig.submit(sharing('a', { awaitsFetch: true }));
    await rig.settle('p');
    await rig.remove('p');
    await rig.pass(0);
    expect(await rig.statuses('a')).toEqual(['gone']);
  });

  it('keeps a child for every journal that has its outcome', async (rig) => {
    await childWithFiles(rig);
    await rig.pass(100);
    await rig.begin('q');
    await rig.spawn('q', [sharing('a')]);
    expect(await rig.childOutcomes('q')).toMatchObject([{ hasFiles: true }]);
    const seen = [];
    for (const parent of ['p', 'q']) {
      await rig.settle(parent);
      await rig.remove(parent);
      await rig.pass(0);
      seen.push(...(await rig.statuses('a')));
    }
    expect(seen).toEqual(['succeeded', 'gone']);
  });

  it('keeps no child whose outcome goes nowhere, or was given before its success', async (rig) => {
    await rig.begin('p', 'q');
    await rig.spawn('p', [{ id: 'orphan', terms }]);
    await rig.spawn('q', [{ id: 'retried', terms }]);
    await rig.start();
    await rig.settle('retried', fail());
    await rig.retry('retried');
    await rig.start();
    await rig.settle('p');
    await rig.remove('p');
    for (const id of ['orphan', 'retried']) await rig.settle(id, WITH_FILES);
    expect(await rig.store.act({ kind: 'remove' }, ['orphan', 'retried'])).toMatchObject([
      { applied: true },
      { applied: true },
    ]);
  });

  it('sweeps past kept children to the rest, and lets them go a few at a time', async (rig) => {
    const kept = ids('a', 5);
    await rig.begin('p');
    await rig.spawn(
      'p',
      kept.map((id) => ({ id, terms })),
    );
    for (const id of await rig.start()) await rig.settle(id, WITH_FILES);
    await rig.run({ id: 'other', terms: { keepForMs: 101 } });
    rig.advance(101);
    for (const _ of kept) await rig.store.sweep(2);
    expect(await rig.listed({ oldestFirst: true })).toEqual(['p', ...kept]);
    await rig.settle('p');
    await rig.remove('p');
    const first = await rig.store.sweep(2);
    expect([first.removedWithFiles.length <= 2, first.nextInMs]).toEqual([true, 0]);
    await rig.pass(0);
    expect(await rig.listed()).toEqual([]);
  });
}
