/** What gates cost Redis: the keys that they leave, and the work of one script. */
import { describe, expect, it } from 'vitest';
import { ids, submission, TASK } from '../../src/store/conformance/builders.js';
import { ADMIT_BATCH } from '../../src/store/store.js';
import { hasRedis, keysLeft, site } from './site.js';

describe.skipIf(!hasRedis).concurrent('gates on Redis', () => {
  it('leave no key once they are idle, and nor do tags', async (test) => {
    const { start, open } = site(test);
    const server = await start();
    const { store, submit, claim, finish } = await open(server.url);
    const gates = [
      { name: 'active', width: 2 },
      { name: 'rate', width: 1, perMs: 0, everyStart: true as const },
    ];
    const all = ids('a', 4);
    await submit(...all.map((id) => ({ id, gates, tags: ['all', id] })));
    const leases = await claim();
    await store.act({ kind: 'cancel' }, all);
    await store.act({ kind: 'remove' }, all);
    await finish(leases);
    await store.sweep(10);
    expect(await keysLeft(server)).toEqual([]);
  });

  it('share one allowance of admissions in a script, and sweeps admit the rest', async (test) => {
    const { start, open } = site(test);
    const { store, submit } = await open((await start()).url);
    const names = ids('gate', 4);
    for (const name of names)
      await submit(...ids(name, ADMIT_BATCH).map((id) => ({ id, gates: [{ name, width: 1 }] })));
    const ready = async () => (await store.oversight.counts()).tasks[0].ready;

    await store.resizeGates(names.map((name) => ({ task: TASK, tenant: 'acme', name, width: ADMIT_BATCH })));
    expect(await ready()).toBeLessThan(3 * ADMIT_BATCH);
    expect(await store.sweep(10)).toMatchObject({ changed: true });
    expect(await ready()).toBe(4 * ADMIT_BATCH);
  });

  it('write none of a batch with a gate that would stop its script midway', async (test) => {
    const { start, open } = site(test);
    const { store, statuses } = await open((await start()).url);
    const good = { name: 'g', width: 1 };
    const malformed = [{ width: Number.NaN }, { width: 0 }, { name: '\ud800' }].map((bad) => [{ ...good, ...bad }]);
    for (const gates of [...malformed, [good, good]]) {
      const accept = [submission('good'), submission({ id: 'bad', gates })];
      await expect(store.write({ accept })).rejects.toThrow(TypeError);
    }
    expect(await statuses('good')).toEqual(['gone']);
  });
});
