import { expect } from 'vitest';
import { CANCELED } from '../failures.js';
import { ENDED_ENTRY, type Verdict } from '../store.js';
import { again, awaiting, fail, ids, STARTED, serial, sharing, submission, succeed, suspend } from './builders.js';
import { followUp, runFollowUps } from './following-up.js';
import type { It, Rig } from './rig.js';

const FAST = { failsFast: true };

/** Settles, and answers the write's `closedGroups`. */
async function closes({ store, lease }: Rig, id: string, verdict: Verdict) {
  return (await store.write({ settle: [{ ...lease(id), verdict }] })).closedGroups;
}

async function cancelAndSweep({ cancel, pass }: Rig, id: string) {
  await cancel(id);
  await pass(0);
}

export function closing(it: It): void {
  const endings: Record<string, (rig: Rig) => Promise<unknown>> = {
    succeeds: async (rig) => expect(await closes(rig, 'p', succeed())).toBe(true),
    fails: async (rig) => expect(await closes(rig, 'p', fail())).toBe(true),
    'is canceled': (rig) => rig.cancel('p'),
  };

  for (const [ending, end] of Object.entries(endings)) {
    it(`leaves a sweep to cancel the pending children of a parent that ${ending}`, async (rig) => {
      const live = ['leased', 'suspended', 'delayed', 'behind', 'held'];
      await rig.begin('p');
      const delayed = { id: 'delayed', delayMs: 100, followUps: [followUp()] };
      await rig.spawn('p', [serial('leased'), 'suspended', delayed, serial('behind'), 'held'], { width: 4 });
      await rig.start();
      await rig.settle('suspended', suspend());
      await end(rig);
      expect(await rig.store.ended(live)).toEqual([]);
      expect((await rig.pass(0)).changed).toBe(true);
      expect(await rig.store.get(live)).toMatchObject(live.map(() => ({ status: 'canceled', error: CANCELED.error })));
      expect((await rig.outcomes('p')).sort()).toEqual(live.map((id) => `${id} canceled`).sort());
      expect((await rig.texts('p'))[1] === ENDED_ENTRY).toBe(ending !== 'succeeds');
      expect(await rig.store.attempts('leased')).toMatchObject([{ error: CANCELED.error }]);
      expect([await rig.renew('leased'), await rig.settle('leased')]).toEqual(['canceled', 'canceled']);
      expect(await runFollowUps(rig)).toMatchObject([{ cause: { id: 'delayed', status: 'canceled' } }]);
    });
  }

  it('does not close for a retry, and does not announce a group with none pending', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a'], FAST);
    await rig.start();
    expect([await closes(rig, 'p', again()), await closes(rig, 'a', again())]).toEqual([undefined, undefined]);
    await rig.pass(0);
    expect(await rig.start()).toEqual(['p', 'a']);
    expect([await closes(rig, 'a', fail()), await closes(rig, 'p', succeed())]).toEqual([undefined, undefined]);
  });

  it('gives the true outcome of a child that ends before the sweep', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a']);
    await rig.start();
    await rig.cancel('p');
    await rig.settle('a');
    expect((await rig.pass(0)).changed).toBe(false);
    expect(await rig.outcomes('p')).toEqual(['a succeeded']);
  });

  it('cancels one generation in each sweep, to any depth', async (rig) => {
    await rig.begin('a1');
    for (const depth of [1, 2, 3]) {
      await rig.spawn(`a${depth}`, [`a${depth + 1}`]);
      await rig.settle(`a${depth}`, suspend({ seen: 1 }));
      await rig.start();
    }
    await rig.cancel('a1');
    expect(await rig.store.sweep(100)).toMatchObject({ changed: true, nextInMs: 0 });
    expect(await rig.statuses('a2', 'a3')).toEqual(['canceled', 'running']);
    await rig.pass(0);
    expect(await rig.statuses('a3', 'a4')).toEqual(['canceled', 'canceled']);
  });

  it("cancels no more children than a sweep's limit", async (rig) => {
    await rig.begin('p', 'q');
    await rig.spawn('p', ids('a', 3));
    await rig.spawn('q', ids('b', 2));
    await rig.store.act({ kind: 'cancel' }, ['p', 'q']);
    expect(await rig.store.sweep(2)).toMatchObject({ changed: true, nextInMs: 0 });
    expect((await rig.listed({ status: 'queued' })).length).toBeGreaterThanOrEqual(3);
    await rig.pass(0);
    expect(await rig.listed({ status: 'queued' })).toEqual([]);
  });

  for (const ending of ['failed', 'canceled']) {
    it(`fails fast for a child that has ${ending}, and wakes the parent once the rest are canceled`, async (rig) => {
      await rig.begin('p');
      await rig.spawn('p', ['good', 'bad', 'rest'], FAST);
      await rig.spawn('p', ['other'], { name: 'another' });
      await rig.settle('p', suspend({ seen: 2 }));
      await rig.start();
      expect(await closes(rig, 'good', succeed())).toBeUndefined();
      if (ending === 'failed') expect(await closes(rig, 'bad', fail())).toBe(true);
      else await rig.cancel('bad');
      expect(await rig.start()).toEqual([]);
      await rig.pass(0);
      expect(await rig.outcomes('p')).toEqual(['good succeeded', `bad ${ending}`, 'rest canceled']);
      expect(await rig.statuses('p', 'other')).toEqual(['queued', 'running']);
    });
  }

  it('fails fast for a child that had failed already', async (rig) => {
    await rig.run('bad', fail());
    await rig.begin('p');
    const append = [awaiting(rig.lease('p'), ['a', sharing('bad'), 'b'], FAST), awaiting(rig.lease('p'), ['c'], FAST)];
    expect(await rig.store.write({ append })).toMatchObject({
      appended: [{ kind: 'written' }, { kind: 'closed' }],
      closedGroups: true,
    });
    await rig.pass(0);
    expect(await rig.statuses('a', 'b', 'c')).toEqual(['canceled', 'canceled', 'gone']);
  });

  it('refuses to add to a closed group, even one with none pending, after a retry', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a']);
    await rig.append('p', { name: 'n', text: '1' });
    await rig.drain();
    await rig.settle('p', fail());
    await rig.pass(0);
    await rig.retry('p');
    await rig.start();
    const before = await rig.texts('p');
    expect(await rig.spawn('p', ['b'])).toBe('closed');
    expect(await rig.send({ ...awaiting(rig.lease('p'), ['b']), entries: [{ name: 'n', text: '2' }] })).toBe('taken');
    expect([await rig.texts('p'), await rig.statuses('b')]).toEqual([before, ['gone']]);
  });

  it('stays closed when the parent is retried before the sweep', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', [{ id: 'a', delayMs: 100 }]);
    await rig.settle('p', fail());
    await rig.retry('p');
    await rig.start();
    await rig.settle('p', suspend({ seen: 1 }));
    expect(await rig.start()).toEqual([]);
    await rig.pass(0);
    expect([await rig.outcomes('p'), await rig.start()]).toEqual([['a canceled'], ['p']]);
  });

  const losses: Record<string, (rig: Rig) => Promise<unknown>> = {
    forgotten: (rig) => rig.act({ kind: 'retry', fresh: true }, 'p'),
    removed: (rig) => rig.remove('p').then(() => rig.submit('p')),
  };

  for (const [loss, lose] of Object.entries(losses)) {
    it(`cancels the children of a journal that is ${loss}, and gives the next journal none of their outcomes`, async (rig) => {
      await rig.begin('p');
      await rig.spawn('p', ['finishes', 'canceled', 'held'], { width: 2 });
      await rig.start();
      await rig.settle('p', fail());
      await lose(rig);
      await rig.start();
      await rig.append('p', '"new"');
      await rig.settle('p', suspend({ seen: 1 }));
      await rig.settle('finishes');
      await rig.pass(0);
      expect(await rig.statuses('p', 'canceled', 'held')).toEqual(['running', 'canceled', 'canceled']);
      expect(await rig.texts('p')).toEqual(['"new"']);
    });
  }

  it('spares a child until the last group that awaits it has closed', async (rig) => {
    await rig.begin('p', 'q');
    for (const parent of ['p', 'q']) await rig.spawn(parent, [sharing('a')]);
    await cancelAndSweep(rig, 'p');
    expect(await rig.childOutcomes('p')).toMatchObject([{ group: 'of-p', index: 0, id: 'a', status: 'canceled' }]);
    expect([await rig.statuses('a'), await rig.outcomes('q')]).toEqual([['queued'], []]);
    await cancelAndSweep(rig, 'q');
    expect(await rig.statuses('a')).toEqual(['canceled']);
    expect([await rig.outcomes('p'), await rig.outcomes('q')]).toEqual([['a canceled'], ['a canceled']]);
  });

  it('cancels a child whose groups close together', async (rig) => {
    await rig.begin('p', 'q');
    for (const parent of ['p', 'q']) await rig.spawn(parent, [sharing('a')]);
    await rig.cancel('q');
    await cancelAndSweep(rig, 'p');
    expect(await rig.statuses('a')).toEqual(['canceled']);
    expect([await rig.outcomes('p'), await rig.outcomes('q')]).toEqual([['a canceled'], ['a canceled']]);
  });

  it('spares a child that an outside caller wants, whoever came first', async (rig) => {
    const wanted = ['before', 'after', 'submitted'];
    await rig.begin('p', 'q');
    await rig.submit(sharing('before'));
    await rig.spawn(
      'p',
      wanted.map((id) => sharing(id)),
    );
    await rig.submit(sharing('after'));
    await rig.append('q', STARTED, { children: { submissions: [submission(sharing('submitted'))] } });
    await cancelAndSweep(rig, 'p');
    expect(await rig.drain()).toEqual(wanted);
    expect((await rig.outcomes('p')).sort()).toEqual(wanted.map((id) => `${id} canceled`).sort());
  });

  it('forgets that a caller wanted a child, once a group reopens it', async (rig) => {
    await rig.begin('p');
    await rig.submit('a');
    await rig.spawn('p', [sharing('a')]);
    await rig.cancel('a');
    await rig.spawn('p', [{ id: 'a', ifExists: 'retry' }], { name: 'second' });
    await cancelAndSweep(rig, 'p');
    expect(await rig.statuses('a')).toEqual(['canceled']);
  });

  it('does not cancel a child that was retried by hand after its outcome', async (rig) => {
    await rig.begin('p');
    await rig.spawn('p', ['a', 'b'], FAST);
    await rig.cancel('a');
    await rig.retry('a');
    await rig.pass(0);
    expect(await rig.statuses('a', 'b')).toEqual(['queued', 'canceled']);
  });
}
