import { expect } from 'vitest';
import { CANCELED, toFailure } from '../failures.js';
import { again, BOOM, fail, ids, numbered, serial, succeed } from './builders.js';
import type { It, Rig } from './rig.js';

const BUST = toFailure({ code: 'bust', message: 'It broke another way.' });

const STATES = [
  { status: 'failed', code: BOOM.code, verdict: fail(BOOM) },
  { status: 'succeeded', verdict: succeed() },
  { status: 'queued', verdict: again({ delayMs: 1000 }) },
  { status: 'running' },
  { status: 'canceled', code: CANCELED.code },
  { status: 'failed', code: BUST.code, verdict: fail(BUST) },
];

const FILTERS = {
  tenant: ['acme', 'globex'],
  task: ['report', 'mail'],
  status: ['queued', 'running', 'succeeded', 'failed', 'canceled'],
  code: [BOOM.code, CANCELED.code],
  oldestFirst: [true],
};

/** Every state for every tenant and task, with ids that do not sort in the order of acceptance. */
async function populate({ submit, start, settle, cancel }: Rig) {
  const all = STATES.flatMap((state) =>
    FILTERS.task.flatMap((task) => FILTERS.tenant.map((tenant) => ({ ...state, task, tenant }))),
  ).map((each, at) => ({ ...each, id: `a${(at * 7) % 24}` }));
  await submit(...all.map(({ id, tenant, task }) => ({ id, tenant, task })));
  await start({ tasks: FILTERS.task.map((name) => ({ name })) });
  for (const { id, status, verdict } of all.toReversed()) {
    if (verdict) await settle(id, verdict);
    if (status === 'canceled') await cancel(id);
  }
  return all;
}

function everyQuery(): Record<string, unknown>[] {
  let queries = [{}];
  for (const [name, values] of Object.entries(FILTERS)) {
    queries = queries.flatMap((query) => [query, ...values.map((value) => ({ ...query, [name]: value }))]);
  }
  return queries;
}

export function listing(it: It): void {
  it('lists an empty store as one last page', async ({ store }) => {
    expect(await store.list({ limit: 10 })).toEqual({ operations: [] });
  });

  it('lists by every combination of filters, in both directions', async (rig) => {
    const all = await populate(rig);
    for (const query of everyQuery()) {
      const { oldestFirst, ...filter } = query;
      const matches = all.filter((each) => Object.entries(filter).every(([name, value]) => each[name] === value));
      const expected = (oldestFirst ? matches : matches.toReversed()).map(({ id }) => id);
      expect(await rig.listed({ ...query, limit: 3 }), JSON.stringify(query)).toEqual(expected);
    }
  });

  it('keeps a page within its limit, with a whole number for a cursor', async ({ submit, store }) => {
    await submit(...ids('a', 5));
    const { operations, next } = await store.list({ limit: 2 });
    expect(operations.length).toBeLessThanOrEqual(2);
    expect(next).toMatch(/^\d+$/);
  });

  it('gives the records that get gives, without an outlook', async (rig) => {
    await rig.run(serial('a'), succeed('1', '["f"]'));
    await rig.run('b', fail());
    await rig.submit('c', 'd');
    await rig.start({ limit: 1 });
    await rig.renew('c', { progress: '1' });
    const records = (await rig.store.get(['d', 'c', 'b', 'a'])).map((found) => ({ ...found, outlook: undefined }));
    expect((await rig.store.list({ limit: 10 })).operations).toEqual(records);
  });

  it('lists whatever waits as queued', async ({ submit, listed }) => {
    await submit(serial('a'), serial('b'), { id: 'c', delayMs: 100 }, numbered(2));
    expect(await listed({ status: 'queued' })).toEqual(['n2', 'c', 'b', 'a']);
  });

  it('lists a retried dead letter in its old place, and no longer by its code', async ({ run, retry, listed }) => {
    await run('a', fail());
    await run('b', fail());
    await retry('a');
    expect(await listed()).toEqual(['b', 'a']);
    expect([await listed({ status: 'failed' }), await listed({ code: BOOM.code })]).toEqual([['b'], ['b']]);
  });

  for (const oldestFirst of [false, true]) {
    it(`misses nothing when pages are removed as they come, ${oldestFirst ? 'oldest' : 'newest'} first`, async (rig) => {
      await rig.submit(...ids('a', 11));
      await rig.drain();
      let cursor: string | undefined;
      do {
        const { operations, next } = await rig.store.list({ limit: 3, oldestFirst, cursor });
        await rig.store.act(
          { kind: 'remove' },
          operations.map(({ id }) => id),
        );
        cursor = next;
      } while (cursor !== undefined);
      expect(await rig.listed()).toEqual([]);
    });
  }

  it('repeats nothing when operations arrive between pages', async ({ submit, store, listed }) => {
    await submit(...ids('a', 5));
    const { operations, next } = await store.list({ limit: 2 });
    await submit('new');
    expect([...operations.map(({ id }) => id), ...(await listed({ cursor: next }))]).toEqual(ids('a', 5).reverse());
  });

  it('finds the few that match among many that do not', async ({ submit, listed }) => {
    const rare = { tenant: 'globex', task: 'mail' };
    await submit({ id: 'first', ...rare }, ...ids('a', 6000), { id: 'last', ...rare });
    expect(await listed(rare)).toEqual(['last', 'first']);
    expect(await listed({ task: 'mail', status: 'queued', oldestFirst: true })).toEqual(['first', 'last']);
  });
}
