import { expect, vi } from 'vitest';
import type { Hint } from '../store.js';
import {
  again,
  fail,
  GAP_MS,
  gate,
  gated,
  ids,
  keyed,
  LEASE_MS,
  numbered,
  order,
  ordered,
  serial,
  span,
  succeed,
  TASK,
} from './builders.js';
import type { It, Rig } from './rig.js';

type Handle = Awaited<ReturnType<Rig['another']>>;

/** Makes `count` calls at once, on two handles by turns. */
export async function race<T>(
  rig: Rig,
  count: number,
  call: (handle: Handle, at: number) => Promise<T[]>,
): Promise<T[]> {
  const handles = [rig, await rig.another()];
  return (await Promise.all(span(0, count - 1).map((at) => call(handles[at % 2], at)))).flat();
}

/** A hint may be lost, for example while a listener connects, so its cause is repeated until one arrives. */
export async function expectHint(rig: Rig, hint: Hint, cause: (id: string) => Promise<unknown>) {
  const { store } = await rig.another();
  const listeners: Hint[][] = [[], []];
  for (const heard of listeners) store.watch((each) => heard.push(each));
  let round = 0;
  const everyoneHeard = async () => {
    await cause(`a${round++}`);
    for (const heard of listeners) expect(heard).toContain(hint);
  };
  await vi.waitFor(everyoneHeard, { timeout: 30_000 });
}

export function twoHandles(it: It): void {
  it('keeps everything, and its id, when it is closed and opened again', async (rig) => {
    await rig.run({ ...ordered('a'), ...keyed('a', 'k') }, succeed('[1]'));
    await rig.submit(serial('running'), serial('behind'), numbered(2), { id: 'delayed', delayMs: 100 });
    const limited = { tasks: [{ name: TASK, rateLimit: { max: 1, perMs: 1000 } }] };
    const [lease] = await rig.claim(limited);
    await rig.close();

    const next = await rig.another();
    expect(next.store.id).toBe(rig.store.id);
    expect(await next.get('a')).toMatchObject({ result: '[1]' });
    expect(await next.submit(keyed('x', 'k'), numbered(2, { id: 'x' }))).toEqual(['existing a', 'existing n2']);
    expect(await next.settle(lease)).toBe('applied');
    expect(await next.start(limited)).toEqual([]);
    await next.pass(GAP_MS);
    expect((await next.drain()).sort()).toEqual(['behind', 'delayed', 'n2']);
  });

  it('shows a write to the other handle as soon as it resolves', async ({ submit, start, settle, another }) => {
    const other = await another();
    await submit('a');
    expect(await other.statuses('a')).toEqual(['queued']);
    await start();
    await other.cancel('a');
    expect(await settle('a')).toBe('canceled');
  });

  it('hands each operation to one claim', async (rig) => {
    await rig.submit(...ids('a', 100));
    const started = await race(rig, 20, ({ start }) => start({ limit: 4 }));
    expect([...started, ...(await rig.start())].sort()).toEqual(ids('a', 100).sort());
  });

  const sameOperation = {
    key: (id: string, number: number) => keyed(id, `k${number}`),
    number: (id: string, number: number) => numbered(number, { id }),
    id: (_: string, number: number) => ({ id: `a${number}`, ifExists: 'share' as const }),
  };

  for (const [kind, draft] of Object.entries(sameOperation)) {
    it(`makes one operation of each ${kind}, though batches name them in opposite orders`, async (rig) => {
      const answers = await race(rig, 8, ({ submit }, at) => {
        const drafts = span(1, 10).map((number) => draft(`a${at}-${number}`, number));
        return submit(...(at % 2 ? drafts.reverse() : drafts));
      });
      const stored = await rig.drain();
      expect(stored).toHaveLength(10);
      const expected = stored.flatMap((id) => [`created ${id}`, ...Array(7).fill(`existing ${id}`)]);
      expect(answers.sort()).toEqual(expected.sort());
    });
  }

  it("keeps a sender's order", async (rig) => {
    await race(rig, 30, ({ submit }, at) => submit(numbered(((at * 7) % 30) + 1, { order: order() })));
    expect(await rig.positions(...ids('n', 30))).toEqual(span(1, 30));
    expect(await rig.drain()).toEqual(ids('n', 30));
  });

  it('gives positions with no gap and no repeat', async (rig) => {
    const accepted = await race(rig, 20, ({ accept }, at) => accept(ordered(`a${at}`), ordered(`b${at}`)));
    expect(accepted.map(({ operation }) => operation.position).sort((a, b) => a - b)).toEqual(span(1, 40));
  });

  it('never leaves a serial key without a head, when an accept meets a settlement', async (rig) => {
    const other = await rig.another();
    await rig.submit(serial('a0'));
    for (const at of span(0, 19)) {
      expect(await rig.start()).toEqual([`a${at}`]);
      await Promise.all([rig.settle(`a${at}`), other.submit(serial(`a${at + 1}`))]);
    }
  });

  it('holds maxQueued', async (rig) => {
    await race(rig, 20, ({ submit }, at) => submit({ id: `a${at}`, maxQueued: 5 }));
    expect(await rig.listed()).toHaveLength(5);
  });

  for (const limit of [{ maxRunning: 5 }, { rateLimit: { max: 5, perMs: 1000 } }]) {
    it(`holds ${Object.keys(limit)[0]}`, async (rig) => {
      const tasks = [{ name: TASK, ...limit }];
      await rig.submit(...ids('a', 40));
      const started = await race(rig, 12, ({ start }) => start({ tasks, limit: 2 }));
      expect([...started, ...(await rig.start({ tasks }))]).toHaveLength(5);
    });
  }

  it("holds a gate's width, and strands nothing there when an accept meets a settlement", async (rig) => {
    const gates = [gate('key', 2), gate('tenant')];
    const other = await rig.another();
    await race(rig, 6, ({ submit }, at) => submit(gated(`a${at}`, gates)));
    expect([(await rig.holders('key')).length, (await rig.holders('tenant')).length]).toEqual([2, 1]);
    expect(await rig.drain()).toHaveLength(6);
    await rig.submit(gated('b0', gates));
    for (const at of span(0, 9)) {
      expect(await rig.start()).toEqual([`b${at}`]);
      await Promise.all([rig.settle(`b${at}`), other.submit(gated(`b${at + 1}`, gates))]);
    }
  });

  it('has one winner between a cancel and a finish, whom both handles see', async (rig) => {
    const other = await rig.another();
    await rig.submit(...ids('a', 20));
    for (const id of await rig.start()) {
      const [{ applied }, settled] = await Promise.all([other.cancel(id), rig.settle(id)]);
      const status = applied ? 'canceled' : 'succeeded';
      expect(settled).toBe(applied ? 'canceled' : 'applied');
      expect([await rig.statuses(id), await other.statuses(id)]).toEqual([[status], [status]]);
    }
  });

  it('has one winner between a sweeper and a finish', async (rig) => {
    const other = await rig.another();
    await rig.submit(...ids('a', 20));
    const leases = await rig.claim();
    rig.advance(LEASE_MS);
    for (const lease of leases) {
      const [swept, finished] = await Promise.all([other.settle(lease, fail(), { ifLapsed: true }), rig.settle(lease)]);
      expect([swept, finished].sort()).toEqual(['applied', 'lost']);
      expect(await other.statuses(lease.id)).toEqual([swept === 'applied' ? 'failed' : 'succeeded']);
    }
  });

  it('does each thing once when both sweep', async (rig) => {
    const kept = ids('kept', 10);
    for (const id of kept) await rig.run({ id, terms: { keepForMs: 100 } }, succeed('1', '["f"]'));
    await rig.run('backoff', again({ delayMs: 100 }));
    await rig.submit(...ids('a', 20).map((id) => ({ id, delayMs: 100 })), numbered(2), numbered(3));
    rig.advance(GAP_MS);
    const removed = await race(rig, 6, async ({ store }) => (await store.sweep(3)).removedWithFiles);
    removed.push(...(await rig.pass(0)).removedWithFiles);
    expect(removed.map(({ id }) => id).sort()).toEqual(kept.sort());
    expect((await rig.drain()).sort()).toEqual([...ids('a', 20), 'backoff', 'n2', 'n3'].sort());
  });

  it('hints to the other handle that there is work', (rig) => expectHint(rig, 'work', rig.submit));
  it('hints to the other handle that there is an outcome', (rig) => expectHint(rig, 'outcome', rig.run));
  it('hints to the other handle that there is output', async (rig) => {
    await rig.begin('a');
    await expectHint(rig, 'output', () => rig.append('a', '1', { journal: 'output' }));
  });
}
