import { expect } from 'vitest';
import { claimOf, ids, submission, TASK } from './builders.js';
import type { It } from './rig.js';

const NAMES = ['a', 'b', 'c'];

/** An id begins with the name of its tenant or task. */
function shares(started: string[]): number[] {
  return NAMES.map((name) => started.filter((id) => id.startsWith(name)).length);
}

export function fairness(it: It): void {
  const tasks = [TASK, ...NAMES].map((name) => ({ name }));

  it('serves many tasks in turn, whichever have work, and what the same write accepts', async ({ store, start }) => {
    const names = ids('task', 60);
    const many = { tasks: names.map((name) => ({ name })), limit: 2 };
    const accept = (chosen: string[], suffix: string) => chosen.map((task) => submission({ id: task + suffix, task }));
    const first = await store.write({ accept: accept(names.slice(-1), '!'), claim: claimOf(many) });
    expect(first.claimed).toMatchObject([{ id: 'task60!' }]);
    const busy = names.filter((_, at) => at % 3 > 0);
    await store.write({ accept: accept(busy, '-1') });
    const second = await store.write({ accept: accept(busy, '-2'), claim: claimOf(many) });
    const started = second.claimed.map(({ id }) => id);
    while (started.length < busy.length) started.push(...(await start(many)));
    expect(started).toEqual(busy.map((task) => `${task}-1`));
  });

  for (const party of ['tenant', 'task']) {
    const backlogs = (...sizes: number[]) =>
      NAMES.flatMap((name, at) => ids(name, sizes[at]).map((id) => ({ id, [party]: name })));

    it(`gives each ${party} its share of one claim`, async ({ submit, start }) => {
      await submit(...backlogs(40, 40, 40));
      for (const limit of [3, 7, 11, 30]) {
        const started = await start({ tasks, limit });
        expect(started).toHaveLength(limit);
        expect(Math.min(...shares(started))).toBeGreaterThanOrEqual(Math.floor(limit / 3));
      }
    });

    for (const sizes of [
      [20, 1, 2],
      [1, 20, 2],
      [2, 1, 20],
    ]) {
      it(`fills a claim from the ${party} that has more, of ${sizes.join(', ')}`, async ({ submit, start }) => {
        await submit(...backlogs(...sizes));
        expect(shares(await start({ tasks, limit: 12 }))).toEqual(sizes.map((size) => Math.min(size, 9)));
      });
    }

    it(`serves each ${party} in turn from one claim to the next`, async ({ submit, start }) => {
      await submit(...backlogs(5, 5, 5));
      for (const round of [1, 2, 3]) {
        const started: string[] = [];
        for (const _ of NAMES) started.push(...(await start({ tasks, limit: 1 })));
        expect(started.sort()).toEqual(NAMES.map((name) => `${name}${round}`));
      }
    });

    it(`lets no ${party} jump the turns by priority`, async ({ submit, start }) => {
      await submit(...backlogs(5, 0, 0).map((draft) => ({ ...draft, priority: 100 })), ...backlogs(0, 5, 5));
      expect(shares(await start({ tasks, limit: 3 }))).toEqual([1, 1, 1]);
    });
  }

  it('turns the tenants of each task apart from the tasks', async ({ submit, claim }) => {
    const pairs = ['a acme', 'a globex', 'b acme', 'b globex'];
    for (const pair of pairs) {
      const [task, tenant] = pair.split(' ');
      await submit(...ids(task + tenant, 4).map((id) => ({ id, task, tenant })));
    }
    const served: string[] = [];
    for (const _ of pairs)
      served.push(...(await claim({ tasks, limit: 1 })).map((each) => `${each.task} ${each.tenant}`));
    expect(served.sort()).toEqual(pairs);
  });

  it('serves every one of many tenants before any twice', async ({ submit, claim }) => {
    const tenants = ids('tenant', 60);
    await submit(...tenants.flatMap((tenant) => ids(`${tenant}-`, 3).map((id) => ({ id, tenant }))));
    const served: string[] = [];
    for (const limit of [25, 25, 10]) served.push(...(await claim({ limit })).map(({ tenant }) => tenant));
    expect(served.sort()).toEqual(tenants.sort());
  });
}
