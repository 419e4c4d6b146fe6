import { expect } from 'vitest';
import { KEY_AFTERLIFE_MS } from '../store.js';
import { again, from, GAP_MS, ids, keyed, LEASE_MS, numbered, sleep } from './builders.js';
import { type It, type Rig, T0 } from './rig.js';

/** Each sets one kind of timer for the operation `id`, which is due after `GAP_MS`. */
const TIMERS: Record<string, (rig: Rig, id: string) => Promise<unknown>> = {
  delay: ({ submit }, id) => submit({ id, delayMs: GAP_MS }),
  backoff: ({ run }, id) => run(id, again({ delayMs: GAP_MS })),
  sleep: ({ run, now }, id) => run(id, sleep(now() + GAP_MS)),
  gap: ({ submit }, id) => submit(numbered(2, { id, sender: from(id, 2) })),
  deadline: ({ submit }, id) => submit({ id, terms: { startWithinMs: GAP_MS } }),
  retention: ({ run }, id) => run({ id, terms: { keepForMs: GAP_MS } }),
};

export function sweeping(it: It): void {
  it('has nothing to do for work that is only queued or running', async ({ submit, start, advance, store }) => {
    await submit('a', 'b');
    await start({ limit: 1 });
    advance(5);
    expect(await store.sweep(10)).toEqual({ now: T0 + 5, lapsed: [], removedWithFiles: [], changed: false });
  });

  for (const [kind, set] of Object.entries(TIMERS)) {
    it(`says when a ${kind} ends, and that it changed something`, async (rig) => {
      await set(rig, 'a');
      expect(await rig.pass(1000)).toMatchObject({ changed: false, nextInMs: GAP_MS - 1000 });
      expect((await rig.pass(GAP_MS - 1000)).changed).toBe(true);
      expect(await rig.store.sweep(10)).toEqual({ now: T0 + GAP_MS, lapsed: [], removedWithFiles: [], changed: false });
    });

    it(`asks to be called again when the limit leaves a ${kind} undone`, async (rig) => {
      for (const id of ids('a', 5)) await set(rig, id);
      rig.advance(GAP_MS + 7);
      expect(await rig.store.sweep(2)).toMatchObject({ changed: true, nextInMs: 0 });
      expect(await rig.store.sweep(2)).toMatchObject({ changed: true, nextInMs: 0 });
      const last = await rig.store.sweep(2);
      expect([last.changed, last.nextInMs]).toEqual([true, undefined]);
    });
  }

  it('says when a key will be forgotten', async ({ run, remove, pass }) => {
    await run(keyed('a', 'k'));
    await remove('a');
    expect((await pass(1000)).nextInMs).toBe(KEY_AFTERLIFE_MS - 1000);
    expect((await pass(KEY_AFTERLIFE_MS - 1000)).nextInMs).toBeUndefined();
  });

  it('names the soonest of several timers', async ({ submit, pass }) => {
    await submit({ id: 'a', delayMs: 300 }, { id: 'b', terms: { startWithinMs: 200 } }, numbered(2));
    expect((await pass(0)).nextInMs).toBe(200);
    expect((await pass(200)).nextInMs).toBe(100);
    expect((await pass(100)).nextInMs).toBe(GAP_MS - 300);
  });

  it('reports no more lapsed leases than its limit', async ({ begin, advance, store }) => {
    await begin(...ids('a', 5));
    advance(LEASE_MS);
    expect((await store.sweep(2)).lapsed).toHaveLength(2);
  });
}
