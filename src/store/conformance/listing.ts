import { expect } from 'vitest';
import { CANCELED, toFailure } from '../failures.js';
import { LIST_WINDOW, MAX_TAGS } from '../store.js';
import { again, BOOM, type Draft, fail, gate, gated, ids, keyed, numbered, serial, succeed } from './builders.js';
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

  it('lists whatever waits as queued, and says what holds it', async ({ begin, spawn, submit, cancel, store }) => {
    await begin('parent');
    await spawn('parent', [gated('first', [gate('one')]), 'second'], { width: 1 });
    await submit(
      serial('a'),
      serial('b'),
      { id: 'c', delayMs: 100 },
      numbered(2),
      gated('d', [gate('one')]),
      numbered(3),
    );
    await cancel('n3');
    expect((await store.list({ status: 'canceled', limit: 10 })).operations[0].hold).toBeUndefined();
    const { operations } = await store.list({ status: 'queued', limit: 10, oldestFirst: true });
    expect(operations.map(({ id, hold }) => [id, hold])).toEqual([
      ['first', undefined],
      ['second', { waitsFor: 'parent' }],
      ['a', undefined],
      ['b', { waitsFor: 'stream' }],
      ['c', { waitsFor: 'delay' }],
      ['n2', { waitsFor: 'sender' }],
      ['d', { waitsFor: 'gate', gate: 'one' }],
    ]);
  });

  it('lists by tag, parent and time, alone and with the other filters', async (rig) => {
    const began = rig.now();
    await rig.begin('p', 'q');
    const all: Record<string, unknown>[] = [];
    for (const [step, parent] of ['p', undefined, 'q', 'p'].entries()) {
      rig.advance(10);
      const drafts = ['acme', 'default', 'acme'].map((tenant, at) => ({
        ...{ id: `a${step}-${at}`, tenant, task: (step + at) % 2 ? 'mail' : 'report' },
        tags: [['"x"'], ['"x"', '"y"'], undefined, ['"x:y"']][(step + at) % 4],
      }));
      await (parent ? rig.spawn(parent, drafts) : rig.submit(...drafts));
      await rig.cancel(drafts[step % 3].id);
      for (const [at, draft] of drafts.entries())
        all.push({ ...draft, parent, createdAt: rig.now(), status: at === step % 3 ? 'canceled' : 'queued' });
    }

    const [early, late] = [began + 20, began + 40];
    const filters = [
      ...[{ tag: '"x"' }, { tag: '"y"' }, { tag: '"none"' }, { parent: 'p' }, { parent: 'none' }],
      ...[{ since: early }, { since: early - 1, until: late }, { since: late + 1 }, { until: began }],
      { tag: '"x"', parent: 'p', until: late },
    ];
    const others = [
      {},
      { tenant: 'default' },
      { task: 'mail', oldestFirst: true },
      { tenant: 'acme', status: 'queued' },
    ];
    for (const query of filters.flatMap((filter) => others.map((other) => ({ ...filter, ...other })))) {
      const { tag, since = 0, until = Number.POSITIVE_INFINITY, oldestFirst, ...equal } = query;
      const matches = all
        .filter(({ tags, createdAt }) => (!tag || tags?.includes(tag)) && since <= createdAt && createdAt < until)
        .filter((each) => Object.entries(equal).every(([name, value]) => each[name] === value));
      const expected = (oldestFirst ? matches : matches.toReversed()).map(({ id }) => id);
      expect(await rig.listed({ ...query, limit: 2 }), JSON.stringify(query)).toEqual(expected);
    }
  });

  it('adds tags to an operation that is found by its id, up to the limit, and removes them with it', async (rig) => {
    const tagsOf = async (draft: Draft) => (await rig.accept(draft))[0].operation.tags;
    expect(await tagsOf({ id: 'none', tags: [] })).toBeUndefined();
    expect(await tagsOf(keyed('a', 'k', { tags: ['y', 'x'] }))).toEqual(['y', 'x']);
    expect(await tagsOf(keyed('a', 'k', { tags: ['by-key'] }))).toEqual(['y', 'x']);
    await rig.cancel('a');
    expect(await tagsOf({ id: 'a', ifExists: 'reopen', tags: ['x', 'w'] })).toEqual(['y', 'x', 'w']);
    await rig.drain();
    const many = ids('t', MAX_TAGS);
    expect(await tagsOf({ id: 'a', ifExists: 'share', tags: many })).toEqual(['y', 'x', 'w', ...many.slice(0, -3)]);
    expect([await rig.listed({ tag: 't1', tenant: 'acme' }), await rig.listed({ tag: many.at(-1) })]).toEqual([
      ['a'],
      [],
    ]);
    await rig.remove('a');
    await rig.submit('a');
    expect(await rig.listed({ tag: 'x' })).toEqual([]);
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

  it('finds the few that match two filters, each of which many match', async ({ submit, drain, listed }) => {
    const both = { task: 'mail', tags: ['x'] };
    const others = (name: string) =>
      ids(name, LIST_WINDOW + 100).map((id, at) => (at % 2 ? { id, task: 'mail' } : { id, tags: ['x'] }));
    await submit({ id: 'first', ...both }, ...others('a'), { id: 'middle', ...both }, ...others('b'), {
      id: 'last',
      ...both,
    });
    expect(await listed({ task: 'mail', tag: 'x' })).toEqual(['last', 'middle', 'first']);
    await drain({ tasks: [{ name: 'mail' }] });
    expect(await listed({ status: 'succeeded', tag: 'x', oldestFirst: true })).toEqual(['first', 'middle', 'last']);
  });
}
