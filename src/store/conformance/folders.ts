import { expect } from 'vitest';
import { ABANDONED_FILES_RECORDS, type Lease, REMOVED_FILES_RECORDS, type Verdict } from '../store.js';
import { again, fail, succeed, suspend } from './builders.js';
import type { It, Rig } from './rig.js';

const terms = { keepForMs: 100, keepFailedForMs: 100 };
const namesOf = (leases: Lease[]) => leases.map(({ id, fence }) => `${id}.${fence}`).sort();

/** Runs one attempt of `a`, and returns its lease. */
async function attempt(rig: Rig, keptSteps: number, verdict: Verdict): Promise<Lease> {
  await rig.start();
  await rig.append('a');
  for (let step = 0; step < keptSteps; step++) await rig.append('a', '1', { keepsFiles: true });
  await rig.settle('a', verdict);
  return rig.lease('a');
}

export function folders(it: It): void {
  it('lists each attempt that keeps files once, oldest first, even after the journal is forgotten', async (rig) => {
    await rig.submit('a');
    await attempt(rig, 0, again());
    expect((await rig.get('a'))?.folders).toBeUndefined();
    const kept = [await attempt(rig, 2, again()), await attempt(rig, 1, fail())];
    await rig.act({ kind: 'retry', fresh: true }, 'a');
    kept.push(await attempt(rig, 1, succeed()));
    const folders = kept.map(({ fence }) => fence);
    expect(await rig.get('a')).toMatchObject({ folders });
    expect((await rig.remove('a')).operation).toMatchObject({ folders });
    expect(await rig.recorded(REMOVED_FILES_RECORDS)).toEqual(namesOf(kept));
  });

  const endings = {
    'a failure': [1, fail()],
    'a success with files of its own': [0, succeed('1', '["f"]')],
    'a success whose folder is listed too': [1, succeed('1', '["f"]')],
  } as const;

  for (const [ending, [keptSteps, verdict]] of Object.entries(endings)) {
    it(`reports and records each folder once when a sweep removes ${ending}`, async (rig) => {
      await rig.submit({ id: 'a', terms });
      const kept = [await attempt(rig, 1, again()), await attempt(rig, keptSteps, verdict)];
      expect(namesOf((await rig.pass(100)).removedWithFiles)).toEqual(namesOf(kept));
      expect(await rig.recorded(REMOVED_FILES_RECORDS)).toEqual(namesOf(kept));
    });
  }

  it('records the files of an attempt that suspends as abandoned', async (rig) => {
    await rig.begin('a', 'no-files');
    await rig.settle('a', suspend(), { hasFiles: true });
    await rig.settle('no-files', suspend());
    expect(await rig.recorded(ABANDONED_FILES_RECORDS)).toEqual(namesOf([rig.lease('a')]));
  });

  it("lists a submission's folder if it creates or reopens the operation, and removes it with the rest", async (rig) => {
    const [created] = await rig.accept({ id: 'a', folder: 'first', terms }, { id: 'b', folder: 'other' });
    expect([created.operation.folders, (await rig.get('b'))?.folders]).toEqual([['first'], ['other']]);
    await rig.submit({ id: 'a', folder: 'unused', ifExists: 'reopen' });
    const { fence } = await attempt(rig, 1, fail());
    await rig.submit({ id: 'a', folder: 'second', ifExists: 'reopen', terms });
    await rig.cancel('a');
    const folders = ['first', fence, 'second'];
    expect((await rig.get('a'))?.folders).toEqual(folders);
    const names = namesOf(folders.map((folder) => ({ id: 'a', fence: folder })));
    expect(namesOf((await rig.pass(100)).removedWithFiles)).toEqual(names);
    expect(await rig.recorded(REMOVED_FILES_RECORDS)).toEqual(names);
  });
}
