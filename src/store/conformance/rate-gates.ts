import { expect } from 'vitest';
import type { Gate } from '../store.js';
import { again, claimOf, fail, gate, gated, gateName, ids, suspend } from './builders.js';
import type { It } from './rig.js';

const rate = (width = 1): Gate => ({ name: 'rate', width, perMs: 1000 });

export function rateGates(it: It): void {
  it('spends a place at the claim, and frees it at the first sweep after its time', async (rig) => {
    const written = await rig.store.write({ accept: ids('a', 5).map((id) => gated(id, [rate(2)])) });
    expect(written.gateDueInMs).toBeUndefined();
    expect((await rig.pass(5000)).nextInMs).toBeUndefined();
    expect((await rig.get('a3'))?.outlook?.gate).toEqual(rate(2));

    expect((await rig.store.write({ claim: claimOf({ limit: 1 }) })).gateDueInMs).toBe(1000);
    expect(await rig.holders('rate')).toEqual(['a2']);
    rig.advance(400);
    expect(await rig.drain()).toEqual(['a2']);
    expect((await rig.get('a3'))?.outlook?.gate).toEqual({ ...rate(2), freesAt: rig.now() + 600 });
    expect(await rig.pass(599)).toMatchObject({ changed: false, nextInMs: 1 });
    rig.advance(1);
    expect(await rig.start()).toEqual([]);
    expect(await rig.pass(0)).toMatchObject({ changed: true, nextInMs: 400 });
    expect(await rig.heldAt('a3', 'a4')).toEqual([undefined, 'rate']);
  });

  it('gets back a place that was not spent, and spends for as long as the latest resize says', async (rig) => {
    await rig.submit(...ids('a', 3).map((id) => gated(id, [rate()])));
    await rig.cancel('a1');
    await rig.store.resizeGates([{ ...gateName('rate'), width: 1, perMs: 50 }]);
    expect(await rig.start()).toEqual(['a2']);
    await rig.pass(50);
    expect(await rig.start()).toEqual(['a3']);
    expect((await rig.pass(50)).changed).toBe(false);
  });

  it('counts only the first start since an operation was accepted or reopened', async (rig) => {
    await rig.begin(gated('a', [rate()]), gated('b', [rate()]));
    await rig.settle('a', again());
    expect(await rig.start()).toEqual(['a']);
    await rig.settle('a', fail());
    await rig.retry('a');
    expect(await rig.heldAt('a', 'b')).toEqual(['rate', 'rate']);
    await rig.pass(1000);
    expect(await rig.start()).toEqual(['b']);
  });

  it('holds every start at an everyStart gate, in its old turn and with its other places', async (rig) => {
    const every: Gate = { ...rate(), everyStart: true };
    await rig.begin(
      gated('a', [gate('active'), { name: 'first', width: 1, perMs: 60_000 }, every]),
      gated('b', [every]),
    );
    for (const verdict of [again(), again({ delayMs: 100 }), suspend()]) {
      await rig.settle('a', verdict);
      if (verdict.kind === 'suspend') await rig.signal('a');
      await rig.pass(100);
      expect([await rig.heldAt('a', 'b'), await rig.holders('active')]).toEqual([['rate', 'rate'], ['a']]);
      await rig.pass(900);
      expect(await rig.start()).toEqual(['a']);
    }
    await rig.settle('a', again());
    await rig.cancel('a');
    expect(await rig.holders('active')).toEqual([]);
    await rig.pass(1000);
    expect(await rig.start()).toEqual(['b']);
  });
}
