/** What journals and children cost Redis: the keys that they leave, the work of one script, and the schema's version. */
import { describe, expect, it } from 'vitest';
import { claimOf, fail, ids, span, submission, succeed } from '../../src/store/conformance/builders.js';
import { BATCH_ITEMS } from '../../src/store/store.js';
import { hasRedis, site } from './site.js';

const PARENT = 'parent';
const long = (length: number) => JSON.stringify('x'.repeat(length));
const leaseOf = ({ id, fence }) => ({ id, fence });

/** An append that starts children in a group. */
function awaiting(lease, name: string, drafts, group = {}) {
  const submissions = drafts.map((draft) => ({ ...submission(draft), ifExists: 'share' }));
  const indexes = span(0, drafts.length - 1);
  const children = { submissions, group: { name, indexes, failsFast: false, ...group } };
  return { ...leaseOf(lease), entries: [{ name, text: '{}' }], children };
}

async function family(test) {
  const { start, open } = site(test);
  const server = await start();
  const handle = await open(server.url);
  const { store } = handle;
  return {
    ...handle,
    server,
    async startParents(...names: string[]) {
      await handle.submit(...names.map((id) => ({ id, task: PARENT })));
      return (await store.write({ claim: claimOf({ limit: names.length, tasks: [{ name: PARENT }] }) })).claimed;
    },
    settle: (leases, verdict) => store.write({ settle: leases.map((lease) => ({ ...leaseOf(lease), verdict })) }),
    async outcomes(id: string) {
      const { entries } = await store.readJournal({ id, after: 0, limit: 10_000, maxBytes: 2 ** 30 });
      return entries.map(({ text }) => JSON.parse(text)).filter(({ group }) => group);
    },
    async sweepAll(limit: number) {
      let sweeps = 1;
      while ((await store.sweep(limit)).nextInMs === 0) sweeps++;
      return sweeps;
    },
  };
}

describe.skipIf(!hasRedis).concurrent('journals and children on Redis', () => {
  it('are paged exactly, wherever a page begins or ends among the entries of one script', async (test) => {
    const { store, startParents } = await family(test);
    const [parent] = await startParents('p');
    // Runs of short entries, with named ones that are replaced, and long ones that end a span.
    const entries = span(1, 900).map((n) =>
      n % 7 === 0 ? { name: `n${n % 5}`, replaces: true, text: `${n}` } : { text: long(n % 50 === 0 ? 33_000 : n) },
    );
    await store.write({ append: entries.map((entry) => ({ ...leaseOf(parent), entries: [entry] })) });
    const kept = entries
      .map(({ name, text }, at) => ({ name, text, position: at + 1 }))
      .filter(({ name, position }) => !name || position > 900 - 35);
    for (const after of [0, 3, 6, 7, 48, 890, 899, 900]) {
      for (const [limit, maxBytes] of [
        [1, 1e9],
        [9, 1e9],
        [5000, 1],
        [5000, 2000],
        [5000, 40_000],
        [5000, 1e9],
      ] as const) {
        const rest = kept.filter(({ position }) => position > after);
        let bytes = 0;
        const wanted = rest.slice(0, limit).filter(({ text }) => {
          bytes += text.length;
          return bytes - text.length < maxBytes;
        });
        expect(await store.readJournal({ id: 'p', after, limit, maxBytes })).toMatchObject({
          entries: wanted.map(({ position, text }) => ({ position, text })),
          more: wanted.length < rest.length,
        });
      }
    }
  });

  it('leave no key behind, and are cleared a few children at a time', async (test) => {
    const { server, store, claim, startParents, settle, sweepAll } = await family(test);
    const [first, second] = await startParents('p', 'q');
    const children = ids('c', 60);
    await store.write({
      append: [awaiting(first, 'wide', children, { width: 30 }), awaiting(second, 'shared', children.slice(20, 40))],
    });
    await settle(await claim(25), succeed('1', '[]'));
    await settle([first], { kind: 'suspend', waitsFor: 'children', seen: 1, wakeAt: Date.now() + 3_600_000 });
    await settle([second], fail());
    await store.act({ kind: 'cancel' }, ['p']);
    await store.act({ kind: 'remove' }, ['p', 'q']);

    expect(await sweepAll(5)).toBeGreaterThan(6);
    expect((await store.act({ kind: 'remove' }, children)).filter(({ applied }) => applied)).toHaveLength(60);
    const left = (await server.call(['KEYS', '*'])).map((key) => key.replace('{raincheck}:', ''));
    expect(left.filter((key) => !/^log|notes$|^posted:/.test(key)).sort()).toEqual(['paces', 'store']);
  });

  it('let a child with files be removed with its parent, and pin no later operation of its id', async (test) => {
    const { store, submit, claim, startParents, settle, sweepAll, statuses } = await family(test);
    const [parent] = await startParents('p');
    await store.write({ append: [awaiting(parent, 'g', ['c'])] });
    await settle(await claim(), succeed('1', '[]'));
    await settle([parent], succeed());
    const removals = await store.act({ kind: 'remove' }, ['c', 'p', 'c']);
    expect(removals.map(({ applied }) => applied)).toEqual([false, true, true]);
    await submit('c');
    await sweepAll(10);
    expect(await statuses('c')).toEqual(['queued']);
  });

  it('spread the outcome of a widely shared child over several scripts, and lose none', async (test) => {
    const { store, claim, startParents, settle, outcomes, sweepAll, statuses } = await family(test);
    const [parent] = await startParents('p');
    const groups = ids('g', 2 * BATCH_ITEMS + 100);
    await store.write({ append: groups.map((name) => awaiting(parent, name, ['c'])) });
    await settle(await claim(), fail());
    expect(await outcomes('p')).toHaveLength(2 * BATCH_ITEMS + 1);

    // The groups that still wait are owed the failure, and have no hold on the child's next life.
    await store.act({ kind: 'retry' }, ['c']);
    await settle([parent], succeed());
    await sweepAll(1000);
    expect((await outcomes('p')).map(({ group, status }) => `${group} ${status}`)).toEqual(
      groups.map((name) => `${name} failed`),
    );
    expect(await statuses('c')).toEqual(['queued']);
  });

  it('cancel a child that more closed groups share than one script reads', async (test) => {
    const { store, startParents, settle, outcomes, sweepAll, statuses } = await family(test);
    const [parent] = await startParents('p');
    const groups = ids('g', 2 * BATCH_ITEMS + 100);
    await store.write({ append: groups.map((name) => awaiting(parent, name, ['c'])) });
    await settle([parent], succeed());
    await sweepAll(1000);
    expect(await statuses('c')).toEqual(['canceled']);
    expect((await outcomes('p')).map(({ group, status }) => `${group} ${status}`).sort()).toEqual(
      groups.map((name) => `${name} canceled`).sort(),
    );
  });

  it('copy only a few long results in one script, and keep the rest until a sweep has', async (test) => {
    const { store, submit, claim, startParents, settle, outcomes, sweepAll } = await family(test);
    const result = long(9 * 2 ** 20);
    await submit('a', 'b', 'c');
    for (const lease of await claim()) await settle([lease], succeed(lease.id === 'c' ? long(300) : result));
    const [parent] = await startParents('p');
    await store.write({ append: [awaiting(parent, 'found', ['a', 'b', 'c'])] });
    await settle([parent], { kind: 'suspend', waitsFor: 'children', seen: 1 });
    const remove = async () => (await store.act({ kind: 'remove' }, ['c']))[0].applied;
    expect([(await store.get(['p']))[0].suspended.entries, await remove()]).toEqual([3, false]);

    await sweepAll(1);
    expect([(await store.get(['p']))[0].status, await remove()]).toEqual(['queued', true]);
    expect((await outcomes('p')).map(({ id, result }) => `${id} ${result.length}`)).toEqual([
      `a ${result.length - 2}`,
      `b ${result.length - 2}`,
      'c 300',
    ]);
  });

  it('refuse appends with children, but no step, at maxmemory', async (test) => {
    const { server, store, startParents, statuses } = await family(test);
    const [parent] = await startParents('p');
    await server.call(['CONFIG', 'SET', 'maxmemory', '1']);
    const step = { ...leaseOf(parent), entries: [{ text: '1' }] };
    const { appended } = await store.write({ append: [awaiting(parent, 'g', ['c']), step] });
    expect(appended).toMatchObject([{ kind: 'unavailable' }, { kind: 'written', position: 1 }]);
    expect(await statuses('c')).toEqual(['gone']);
  });

  it('write none of a batch with an append that would stop its script midway', async (test) => {
    const { store, startParents, statuses } = await family(test);
    const [parent] = await startParents('p');
    const malformed = [{ indexes: [] }, { indexes: [Number.NaN] }, { name: 'a b' }, { width: 0 }].map((group) =>
      awaiting(parent, 'g', ['c'], group),
    );
    for (const bad of [...malformed, { id: 'p', entries: [] }, { ...awaiting(parent, 'g', ['c']), fence: undefined }])
      await expect(store.write({ accept: [submission('good')], append: [bad] })).rejects.toThrow(TypeError);
    expect(await statuses('good', 'c')).toEqual(['gone', 'gone']);
  });

  const FIRST_USES = {
    tag: () => ({ accept: [submission({ id: 't', tags: ['t'] })] }),
    gate: () => ({ accept: [submission({ id: 'g', gates: [{ name: 'g', width: 1 }] })] }),
    'log line': (lease) => ({ append: [{ ...lease, journal: 'logs', entries: [{ text: '1' }] }] }),
    entry: () => ({ append: [{ id: 'p', entries: [{ text: '1' }] }] }),
    suspension: (lease) => ({ settle: [{ ...lease, verdict: { kind: 'suspend', waitsFor: 'sleep' } }] }),
  };
  for (const [name, write] of Object.entries(FIRST_USES)) {
    it(`leave the schema at version 1, for older processes, until the first ${name}`, async (test) => {
      const { server, store, submit, claim, finish, startParents } = await family(test);
      const version = () => server.call(['HGET', '{raincheck}:store', 'version']);
      const [parent] = await startParents('p');
      await submit('plain');
      await finish(await claim());
      await store.sweep(10);
      expect(await version()).toBe('1');
      await store.write(write(leaseOf(parent)));
      expect(await version()).toBe('2');
      await submit('later');
      expect(await version()).toBe('2');
    });
  }
});
