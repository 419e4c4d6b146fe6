import { expect } from 'vitest';
import { fail, serial, succeed } from './builders.js';
import type { It } from './rig.js';

const share = { id: 'a', ifExists: 'share' } as const;
const reopen = { id: 'a', ifExists: 'reopen' } as const;

export function identities(it: It): void {
  it('makes one operation of an id that comes twice in a batch', async ({ submit, drain }) => {
    expect(await submit(reopen, share, reopen)).toEqual(['created a', 'existing a', 'existing a']);
    expect(await drain()).toEqual(['a']);
  });

  for (const draft of [share, reopen]) {
    it(`${draft.ifExists} leaves a queued, running or succeeded operation as it is`, async (rig) => {
      const repeat = () => rig.accept({ ...draft, input: '2', terms: { policy: '"new"' } });
      await rig.submit({ ...draft, input: '1', terms: { policy: '"old"' } });
      expect(await repeat()).toMatchObject([{ kind: 'existing', operation: { status: 'queued' } }]);
      await rig.start();
      expect(await repeat()).toMatchObject([{ kind: 'existing', operation: { status: 'running' } }]);
      await rig.settle('a', succeed('3'));
      expect(await repeat()).toMatchObject([{ kind: 'existing', operation: { status: 'succeeded' } }]);
      expect(await rig.get('a')).toMatchObject({ input: '1', policy: '"old"', result: '3', attempt: 1 });
      expect(await rig.start()).toEqual([]);
    });
  }

  it('share leaves a failure failed', async ({ run, accept, start }) => {
    await run(share, fail());
    expect(await accept(share)).toMatchObject([{ kind: 'existing', operation: { status: 'failed' } }]);
    expect(await start()).toEqual([]);
  });

  it('reopens a failure with the new input and terms, and no failures', async ({ run, accept, claim, get }) => {
    await run({ ...reopen, input: '1', terms: { keepFailedForMs: 500 } }, fail());
    expect(await accept({ ...reopen, input: '2', terms: { policy: '"new"' } })).toMatchObject([
      { kind: 'reopened', operation: { status: 'queued', attempt: 1, policy: '"new"' } },
    ]);
    const found = await get('a');
    expect([found?.error, found?.finishedAt, found?.keptUntil]).toEqual([undefined, undefined, undefined]);
    expect(await claim()).toMatchObject([{ id: 'a', input: '2', policy: '"new"', attempt: 2, failures: 0 }]);
  });

  it('reopens a canceled operation once, at the back of the queue', async ({ submit, cancel, drain }) => {
    await submit(reopen, 'b');
    await cancel('a');
    expect(await submit(reopen, reopen, 'c')).toEqual(['reopened a', 'existing a', 'created c']);
    expect(await drain()).toEqual(['b', 'a', 'c']);
  });

  it('reopens with the new priority and delay', async ({ run, submit, waitsFor, pass, drain }) => {
    await run(reopen, fail());
    await submit('b', { ...reopen, priority: 1, delayMs: 100 });
    expect(await waitsFor('a')).toBe('delay');
    await pass(100);
    expect(await drain()).toEqual(['a', 'b']);
  });

  it('starts a reopened operation only once its canceled attempt has stopped', async (rig) => {
    await rig.begin(reopen);
    await rig.cancel('a');
    expect(await rig.submit(reopen)).toEqual(['reopened a']);
    expect(await rig.start()).toEqual([]);
    expect(await rig.settle('a')).toBe('canceled');
    expect(await rig.start()).toEqual(['a']);
  });

  for (const block of [false, true]) {
    it(`reopens a${block ? ' blocking' : ''} failure in the stream that the submit names`, async (rig) => {
      const there = { stream: '"there"' };
      await rig.run(serial('a', { block }, reopen), fail());
      await rig.submit(serial('behind'), serial('first', there), serial('a', there, reopen));
      expect((await rig.start()).sort()).toEqual(['behind', 'first']);
      expect(await rig.shown()).toEqual(['1 a failed']);
      await rig.settle('first');
      await rig.drain();
      expect([await rig.shown(), await rig.shown(there)]).toEqual([
        ['1 a failed'],
        ['1 first succeeded', '2 a succeeded'],
      ]);
      await rig.remove('a');
      expect([await rig.shown(), await rig.shown(there)]).toEqual([[], ['1 first succeeded']]);
    });
  }

  it('reopens into a stream, and out of one', async (rig) => {
    await rig.run(reopen, fail());
    await rig.run(serial('a', { block: true }, reopen), fail());
    await rig.run(reopen);
    expect([await rig.positions('a'), await rig.shown()]).toEqual([[undefined], ['1 a failed']]);
  });

  it('a canceled attempt keeps the key of the stream that its operation has left', async (rig) => {
    await rig.begin(serial('a', {}, reopen), serial('b'));
    await rig.cancel('a');
    await rig.submit(serial('a', { stream: '"there"' }, reopen));
    expect(await rig.start()).toEqual([]);
    await rig.settle('a');
    expect((await rig.start()).sort()).toEqual(['a', 'b']);
  });

  it('starts from nothing under the id of a removed operation', async ({ run, remove, accept, get, store }) => {
    await run(share, succeed('1', '["f"]'));
    await remove('a');
    expect(await accept(share)).toMatchObject([{ kind: 'created', operation: { status: 'queued', attempt: 0 } }]);
    const found = await get('a');
    expect([found?.result, found?.files, found?.fence]).toEqual([undefined, undefined, undefined]);
    expect(await store.attempts('a')).toEqual([]);
  });
}
