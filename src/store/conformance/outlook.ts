import { expect } from 'vitest';
import { AHEAD_CAP } from '../store.js';
import { again, fail, ids, numbered, serial, TASK } from './builders.js';
import { type It, type Rig, T0 } from './rig.js';

async function ahead({ store }: Rig, ...of: string[]) {
  return (await store.get(of)).map((found) => found?.outlook?.ahead);
}

export function outlook(it: It): void {
  it('counts the claimable operations of its tenant and task that go first', async (rig) => {
    await rig.submit({ id: 'x', tenant: 'globex' }, { id: 'y', task: 'mail' }, { id: 'z', delayMs: 100 }, numbered(2));
    await rig.submit('a', { id: 'low', priority: -1 }, 'b', { id: 'high', priority: 1 });
    expect(await ahead(rig, 'high', 'a', 'b', 'low')).toEqual([0, 1, 2, 3]);
    await rig.cancel('x');
    await rig.start({ limit: 1 });
    await rig.cancel('a');
    expect(await ahead(rig, 'high', 'a', 'b', 'low')).toEqual([0, undefined, 0, 1]);
  });

  it('counts, at an accept, what came before it in the batch', async ({ submit, accept }) => {
    await submit('a');
    expect((await accept('b', 'c')).map(({ operation }) => operation.outlook.ahead)).toEqual([1, 2]);
  });

  it('stops counting at the cap', async (rig) => {
    await rig.submit(...ids('a', AHEAD_CAP + 10));
    expect(await ahead(rig, `a${AHEAD_CAP}`, `a${AHEAD_CAP + 10}`)).toEqual([AHEAD_CAP - 1, AHEAD_CAP]);
    expect(await rig.accept('b')).toMatchObject([{ operation: { outlook: { ahead: AHEAD_CAP } } }]);
  });

  it('counts from the head of a serial stream', async (rig) => {
    await rig.run(serial('done'));
    await rig.submit('plain', serial('a'), serial('b'), serial('c'));
    expect(await ahead(rig, 'a', 'b', 'c')).toEqual([1, 1, 2]);
    expect([await rig.waitsFor('a'), await rig.waitsFor('b')]).toEqual([undefined, 'stream']);
  });

  it('says whether a serial stream is moving', async (rig) => {
    const moves = async () => (await rig.get('c'))?.outlook?.streamMoves;
    await rig.submit(serial('a'), serial('b', { block: true }, { terms: { startWithinMs: 200 } }), serial('c'));
    expect(await moves()).toBe(true);
    await rig.start();
    expect(await moves()).toBe(true);
    await rig.settle('a', again({ delayMs: 100 }));
    expect(await moves()).toBeUndefined();
    await rig.pass(100);
    expect(await moves()).toBe(true);
    await rig.pass(100);
    expect([await rig.statuses('a', 'b'), await moves()]).toEqual([['queued', 'failed'], undefined]);
  });

  it('says that its task is paused', async ({ store, accept, get }) => {
    await store.oversight.pause(TASK, true);
    expect((await accept('a', serial('b'))).map(({ operation }) => operation.outlook.paused)).toEqual([true, true]);
    expect((await get('a'))?.outlook?.paused).toBe(true);
    await store.oversight.pause(TASK, false);
    expect((await get('a'))?.outlook?.paused).toBeUndefined();
  });

  it('says what a delayed, backing-off or held operation waits for', async ({ run, submit, pass, store }) => {
    await run('backoff', again({ delayMs: 200 }));
    await submit('first', { id: 'delayed', delayMs: 100 }, numbered(2));
    await pass(10);
    const idle = { now: T0 + 10, ahead: 0, running: 0 };
    expect((await store.get(['backoff', 'delayed', 'n2'])).map((found) => found?.outlook)).toEqual([
      { ...idle, waitsFor: 'delay', notBefore: T0 + 200 },
      { ...idle, waitsFor: 'delay', notBefore: T0 + 100 },
      { ...idle, waitsFor: 'sender' },
    ]);
    await pass(90);
    expect((await store.get(['delayed']))[0]?.outlook).toEqual({ now: T0 + 100, ahead: 1, running: 0 });
  });

  it('counts the leases on its task, of every tenant', async ({ begin, start, cancel, settle, get }) => {
    await begin('a', { id: 'b', tenant: 'globex' }, { id: 'c', task: 'mail' });
    await start({ tasks: [{ name: 'mail' }] });
    await cancel('b');
    expect((await get('a'))?.outlook).toMatchObject({ ahead: 0, running: 2 });
    await settle('b');
    expect((await get('a'))?.outlook).toMatchObject({ running: 1 });
  });

  it("learns how long the task's successful attempts take", async ({ submit, start, advance, settle, get }) => {
    const mean = async (id = 'watcher') => (await get(id))?.outlook?.meanRunMs;
    await submit('a', 'b', 'c', 'watcher', { id: 'other', task: 'mail' });
    advance(5000);
    await start({ limit: 3 });
    advance(100);
    await settle('a', fail());
    expect(await mean()).toBeUndefined();
    advance(100);
    await settle('b');
    expect(await mean()).toBe(200);
    advance(800);
    await settle('c');
    expect(await mean()).toBeGreaterThan(200);
    expect(await mean()).toBeLessThan(1000);
    expect(await mean('other')).toBeUndefined();
  });
}
