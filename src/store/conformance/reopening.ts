import { expect } from 'vitest';
import { ENDED_ENTRY } from '../store.js';
import { type Draft, fail, ordered, STARTED, submission, suspend } from './builders.js';
import type { It, Rig } from './rig.js';

const NAMED = { name: 'n', text: '1' };

/** `a` is a child of `p`, and has failed with a signal in its journal. */
async function failedChild(rig: Rig, draft: Draft = 'a') {
  await rig.begin('p');
  await rig.append('p', STARTED, { children: { submissions: [submission(draft)], lineage: '["p"]' } });
  await rig.start();
  await rig.signal('a', NAMED);
  await rig.settle('a', fail());
}

export function reopening(it: It): void {
  const keeping: Record<string, (rig: Rig) => Promise<unknown>> = {
    'a retry by hand': (rig) => rig.retry('a'),
    'a submission that retries': (rig) => rig.submit({ id: 'a', ifExists: 'retry', input: '[2]' }),
    'a submission that reopens with the same input': (rig) => rig.submit({ id: 'a', ifExists: 'reopen' }),
  };

  for (const [cause, reopen] of Object.entries(keeping)) {
    it(`keeps the journal, parent and lineage at ${cause}`, async (rig) => {
      await failedChild(rig);
      await reopen(rig);
      expect(await rig.claim()).toMatchObject([{ id: 'a', input: '{}', hasJournal: true, lineage: '["p"]' }]);
      expect([await rig.append('a', NAMED), await rig.append('a', '2')]).toEqual(['taken', 'written']);
      expect(await rig.texts('a')).toEqual(['1', ENDED_ENTRY, '2']);
      await rig.settle('a', suspend({ seen: 1 }));
      expect(await rig.get('a')).toMatchObject({ parent: 'p', suspended: { entries: 3 } });
    });
  }

  const forgetting: Record<string, (rig: Rig) => Promise<unknown>> = {
    'a fresh retry': (rig) => rig.act({ kind: 'retry', fresh: true }, 'a'),
    'a submission that reopens with another input': (rig) => rig.submit({ id: 'a', ifExists: 'reopen', input: '{ }' }),
  };

  for (const [cause, reopen] of Object.entries(forgetting)) {
    it(`forgets the journal and its news, but not the parent or lineage, at ${cause}`, async (rig) => {
      await failedChild(rig);
      await reopen(rig);
      expect(await rig.texts('a')).toEqual([]);
      expect((await rig.claim()).map(({ hasJournal, lineage }) => [hasJournal, lineage])).toEqual([
        [undefined, '["p"]'],
      ]);
      await rig.settle('a', suspend());
      expect(await rig.get('a')).toMatchObject({ parent: 'p', suspended: { entries: 0 } });
      expect(await rig.signal('a', { name: 'n', text: '2' })).toBe('written');
      await rig.pass(0);
      expect(await rig.journal('a')).toMatchObject([{ position: 1, text: '2' }]);
      expect(await rig.start()).toEqual(['a']);
    });
  }

  it('forgets nothing unless the operation is reopened', async (rig) => {
    await rig.submit('a');
    await rig.signal('a', '1');
    await rig.act({ kind: 'retry', fresh: true }, 'a');
    await rig.submit({ id: 'a', ifExists: 'reopen', input: '[2]' });
    await rig.cancel('a');
    await rig.submit('b', { id: 'a', ifExists: 'reopen', input: '[2]', maxQueued: 1 });
    expect(await rig.texts('a')).toEqual(['1', ENDED_ENTRY]);
  });

  it('a submission that retries creates what is missing, and shares what is live or has succeeded', async (rig) => {
    await rig.run('succeeded');
    await rig.submit('live', 'canceled');
    await rig.cancel('canceled');
    const drafts = ['new', 'live', 'succeeded', 'canceled'].map((id) => ({ id, ifExists: 'retry' as const }));
    expect(await rig.submit(...drafts)).toEqual([
      'created new',
      'existing live',
      'existing succeeded',
      'reopened canceled',
    ]);
    expect(await rig.drain()).toEqual(['live', 'new', 'canceled']);
  });

  it('a submission that retries gives its terms, and not its priority, order or delay', async (rig) => {
    await failedChild(rig, ordered('a', {}, { priority: 1 }));
    await rig.submit('b');
    const given = { ifExists: 'retry', priority: -1, delayMs: 100, terms: { policy: '"new"' } } as const;
    await rig.submit(ordered('a', { stream: '"other"', serial: true }, given));
    expect(await rig.claim()).toMatchObject([{ id: 'a', policy: '"new"', failures: 0, serial: false }, { id: 'b' }]);
    await rig.settle('a');
    expect(await rig.shown()).toEqual(['1 a failed', '2 a succeeded']);
  });

  it('a group awaits the next outcome of a child that it reopens, which keeps its first parent', async (rig) => {
    await failedChild(rig);
    await rig.run('b', fail());
    await rig.begin('q');
    await rig.spawn('q', [
      { id: 'a', ifExists: 'retry' },
      { id: 'b', ifExists: 'reopen' },
    ]);
    expect(await rig.outcomes('q')).toEqual([]);
    await rig.drain({ limit: 1 });
    expect(await rig.outcomes('q')).toEqual(['a succeeded', 'b succeeded']);
    expect((await rig.store.get(['a', 'b'])).map((found) => found?.parent)).toEqual(['p', undefined]);
  });
}
