import { expect } from 'vitest';
import { ADMIT_BATCH, AHEAD_CAP } from '../store.js';
import {
  again,
  fail,
  gate,
  gated,
  gateName,
  ids,
  LEASE_MS,
  numbered,
  order,
  sleep,
  succeed,
  suspend,
  TASK,
} from './builders.js';
import type { It, Rig } from './rig.js';

const one = [gate('one')];

/** Each ends `a`, which is queued and has the gate's only place. */
const ENDINGS: Record<string, (rig: Rig) => Promise<unknown>> = {
  success: ({ start, settle }) => start().then(() => settle('a', succeed())),
  failure: ({ start, settle }) => start().then(() => settle('a', fail())),
  'cancel in the queue': ({ cancel }) => cancel('a'),
  expiry: ({ pass }) => pass(100),
  async 'cancel in a backoff'({ start, settle, cancel }) {
    await start();
    await settle('a', again({ delayMs: 1000 }));
    await cancel('a');
  },
  async 'cancel while suspended'({ start, settle, cancel }) {
    await start();
    await settle('a', suspend());
    await cancel('a');
  },
  async 'lapsed lease'({ start, settle, advance }) {
    await start();
    advance(LEASE_MS);
    await settle('a', fail(), { ifLapsed: true });
  },
};

export function gates(it: It): void {
  it('holds what is beyond the width, and admits by priority and then by age', async (rig) => {
    const two = [gate('two', 2)];
    const accepted = await rig.accept(
      ...ids('a', 4).map((id) => gated(id, two)),
      gated('urgent', two, { priority: 1 }),
    );
    expect(accepted.map(({ operation }) => operation.outlook.waitsFor)).toEqual([
      undefined,
      undefined,
      'gate',
      'gate',
      'gate',
    ]);
    expect(accepted[3].operation.outlook).toMatchObject({ ahead: 1, gate: { name: 'two', width: 2 } });
    expect(await rig.get('a4')).toMatchObject({ status: 'queued', outlook: { ahead: 2, waitsFor: 'gate' } });
    expect(await rig.holders('two')).toEqual(['a1', 'a2']);
    expect(await rig.submit({ id: 'refused', maxQueued: 5 }, 'later')).toEqual([
      'queue_full by limit',
      'created later',
    ]);

    expect(await rig.claim({ limit: 2 })).toMatchObject([{ id: 'a1', gates: two }, { id: 'a2' }]);
    await rig.store.write({ settle: ['a1', 'a2'].map((id) => ({ ...rig.lease(id), verdict: succeed() })) });
    expect(await rig.drain()).toEqual(['urgent', 'a3', 'later', 'a4']);
    expect(await rig.holders('two')).toEqual([]);
  });

  it('keeps the gates of each name, task and tenant apart', async ({ submit, start }) => {
    await submit(gated('a', one), gated('b', [gate('other')]), gated('c', one, { tenant: 'globex' }));
    await submit(gated('d', one, { task: 'mail' }), gated('held', one));
    expect((await start({ tasks: [{ name: TASK }, { name: 'mail' }] })).sort()).toEqual(['a', 'b', 'c', 'd']);
  });

  it('passes gates in order, and keeps the earlier places while it is held', async (rig) => {
    const of = (key: string) => [gate(key), gate('tenant')];
    await rig.submit(gated('x1', of('x')), gated('x2', of('x')), gated('y1', of('y')), gated('y2', of('y')));
    expect(await rig.heldAt('x1', 'x2', 'y1', 'y2')).toEqual([undefined, 'x', 'tenant', 'y']);
    expect(await rig.holders('y')).toEqual(['y1']);
    await rig.cancel('y1');
    expect([await rig.heldAt('y2'), await rig.holders('y')]).toEqual([['tenant'], ['y2']]);
    await rig.cancel('x2');
    expect(await rig.drain()).toEqual(['x1', 'y2']);
  });

  it('gives the place to the next operation at every kind of ending', async (rig) => {
    for (const [ending, end] of Object.entries(ENDINGS)) {
      await rig.submit(gated('a', one, { terms: { startWithinMs: 100 } }), gated('b', one));
      await end(rig);
      expect(await rig.holders('one'), ending).toEqual(['b']);
      expect(await rig.drain(), ending).toEqual(['b']);
      await rig.store.act({ kind: 'remove' }, ['a', 'b']);
    }
  });

  it('fails a held operation that does not start in time', async (rig) => {
    await rig.begin(gated('a', one), gated('late', one, { terms: { startWithinMs: 100 } }), gated('b', one));
    await rig.pass(100);
    expect(await rig.statuses('late')).toEqual(['failed']);
    await rig.settle('a');
    expect(await rig.claim()).toMatchObject([{ id: 'b', waitedMs: 100 }]);
  });

  it("keeps a canceled attempt's place until it is settled, even if it is retried or removed", async (rig) => {
    await rig.begin(gated('a', one), gated('b', one), gated('c', one));
    await rig.cancel('a');
    await rig.retry('a');
    expect(await rig.start()).toEqual([]);
    await rig.settle('a');
    expect(await rig.start()).toEqual(['b']);
    await rig.cancel('b');
    await rig.remove('b');
    expect(await rig.start()).toEqual([]);
    await rig.settle('b');
    expect(await rig.drain()).toEqual(['c', 'a']);
  });

  it('keeps the place through backoffs and waits', async (rig) => {
    await rig.begin(gated('a', one), gated('b', one));
    for (const verdict of [again(), again({ delayMs: 100 }), sleep(rig.now() + 300), suspend()]) {
      await rig.settle('a', verdict);
      await rig.pass(100);
      if (verdict.kind === 'suspend' && verdict.seen === 0) await rig.signal('a');
      expect(await rig.start()).toEqual(['a']);
    }
  });

  it('takes no place until it is past its delay, sender, stream and parent', async (rig) => {
    const inStream = { order: order({ serial: true }) };
    await rig.begin('parent', { id: 'head', ...inStream });
    await rig.spawn('parent', ['first', gated('child', one)], { width: 1 });
    await rig.submit(
      gated('delayed', one, { delayMs: 100 }),
      numbered(2, { gates: one }),
      gated('next', one, inStream),
    );
    await rig.begin(gated('a', one));
    expect(await rig.holders('one')).toEqual(['a']);

    await rig.settle('head');
    await rig.pass(100);
    await rig.settle('first');
    await rig.submit(numbered(1));
    expect(await rig.heldAt('next', 'delayed', 'child', 'n2')).toEqual(['one', 'one', 'one', 'one']);
    await rig.settle('a');
    expect(await rig.drain({ limit: 1 })).toEqual(['next', 'delayed', 'child', 'n1', 'n2']);
  });

  it('holds children, and frees their places when their group closes', async (rig) => {
    await rig.begin('parent');
    await rig.spawn('parent', [gated('c1', one), gated('c2', one)]);
    await rig.submit(gated('a', one));
    expect(await rig.heldAt('c1', 'c2', 'a')).toEqual([undefined, 'one', 'one']);
    await rig.settle('parent');
    await rig.pass(0);
    expect(await rig.drain()).toEqual(['a']);
  });

  it('sends a retried operation through its gates again, and a reopened one through its new ones', async (rig) => {
    for (const id of ['retried', 'moved', 'freed']) await rig.run(gated(id, one), fail());
    await rig.begin(gated('a', [gate('one'), gate('other')]));
    expect((await rig.retry('retried')).operation?.outlook?.waitsFor).toBe('gate');
    await rig.submit(gated('moved', [gate('other')], { ifExists: 'reopen' }), { id: 'freed', ifExists: 'retry' });
    expect(await rig.heldAt('retried', 'moved', 'freed')).toEqual(['one', 'other', undefined]);
    expect((await rig.claim())[0].gates).toBeUndefined();
  });

  it('takes its width from the latest resize or new operation, and forgets it once it is idle', async (rig) => {
    const resize = (width: number) => rig.store.resizeGates([{ ...gateName('one'), width }]);
    expect(await resize(9)).toBe(false);
    await rig.submit(...ids('a', 4).map((id) => gated(id, one)));
    await rig.submit(gated('a1', [gate('one', 9)], { ifExists: 'share' }));
    expect(await rig.holders('one')).toEqual(['a1']);
    expect(await resize(2)).toBe(true);
    await rig.submit(gated('a5', [gate('one', 3)]));
    expect(await rig.start()).toEqual(['a1', 'a2', 'a3']);

    expect(await resize(1)).toBe(false);
    for (const id of ['a1', 'a2']) await rig.settle(id);
    expect(await rig.holders('one')).toEqual(['a3']);
    await rig.settle('a3');
    await rig.submit(...ids('b', 2).map((id) => gated(id, one, { delayMs: 100 })));
    await resize(9);
    expect(await rig.drain()).toEqual(['a4', 'a5']);
    await rig.pass(100);
    expect(await rig.holders('one')).toEqual(['b1']);
  });

  it('finishes a large release in its sweeps, and lets no newcomer go first', async (rig) => {
    const all = ids('a', Math.max(AHEAD_CAP, ADMIT_BATCH) + 5);
    await rig.submit(...all.map((id) => gated(id, one)));
    expect((await rig.get(all.at(-1)))?.outlook?.ahead).toBe(AHEAD_CAP);
    const { gateDueInMs } = await rig.store.write({ accept: [gated('last', [gate('one', all.length)])] });
    if ((await rig.heldAt(all.at(-1)))[0]) expect(gateDueInMs).toBe(0);
    await rig.pass(0);
    expect(await rig.heldAt(all.at(-1), 'last')).toEqual([undefined, 'one']);
    expect(await rig.holders('one')).toHaveLength(AHEAD_CAP);
  });
}
