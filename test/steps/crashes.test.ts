/** The tests share one gateway, and one kill: the first release's worker dies with all of their operations under way. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { newGate } from '../rest/shared-server.js';
import { deployment, STORE_KIND } from '../rig/deployment.js';
import { tempFolder } from '../rig/process.js';
import { forSuite } from '../rig/suite.js';
import { freeze, times } from '../worker/probes.js';
import { growFamily } from './family.js';
import { eventually, FLOW_TASKS, flowApi } from './flow-api.js';

const isSql = STORE_KIND !== 'redis';

/** A tasks file in which each task of `flows` has these steps. `go` and `review` are waits for signals. */
const releaseOf = (release: number, flows: Record<string, string[]>) => `
  import { task } from 'raincheck';
  import { note } from ${JSON.stringify(join(FLOW_TASKS, '../notes.ts'))};
  export * from ${JSON.stringify(FLOW_TASKS)};
  export const flows = Object.entries(${JSON.stringify(flows)}).map(([name, steps]) =>
    task({
      name,
      async run(_, ctx) {
        const values = [];
        for (const step of steps) {
          const isWait = ['go', 'review'].includes(step);
          values.push(await (isWait ? ctx.waitFor(step) : ctx.step(step, () => note(ctx, step + ' v${release}'))));
        }
        return values;
      },
    }),
  );`;
const FIRST = { adds: ['a', 'go'], drops: ['a', 'b', 'go'], reorders: ['a', 'b', 'go'], skips: ['a', 'review', 'b'] };
const SECOND = { adds: ['new', 'a', 'go'], drops: ['b', 'go'], reorders: ['go', 'b', 'a'], skips: ['a', 'b'] };

const killed = forSuite(async (defer) => {
  const tasks = join(tempFolder(defer), 'tasks.ts');
  writeFileSync(tasks, releaseOf(1, FIRST));
  const site = await deployment({ tasks, defer });
  const work = () => site.work('--lease', '2s', '--concurrency', '32');
  const [gateway, worker] = await Promise.all([site.serve('--workers', '0'), work()]);
  const api = flowApi(gateway);
  const table = `${site.namespace}_payments`;
  if (isSql) await api.run('creates-table', { table });

  const ids: Record<string, string> = {};
  const toKill = ['interrupted', 'awaits-children', ...(isSql ? ['commits-whole', 'commits-part'] : [])];
  for (const name of [...Object.keys(FIRST), ...toKill]) ids[name] = await api.submit(name, { table });
  const { gate, open } = newGate(api);
  const spawners = await times(4, () => api.submit('spawns', { gate }));
  const family = await growFamily(api);
  for (const name of Object.keys(FIRST)) await api.waiting(ids[name], 'signal');
  for (const id of [...toKill.map((name) => ids[name]), ...spawners]) await api.noted(id, 'at gate');
  const listeners = await api.started(ids['awaits-children'], 'listens', 3);
  open();
  for (const id of spawners) await api.noted(id, 'child 2');
  await worker.stop('SIGKILL');

  function deploy() {
    writeFileSync(tasks, releaseOf(2, SECOND));
    return work();
  }
  return { api, ids, table, family, spawners, listeners, work, deploy };
});

test("with no worker running, a canceled parent's grandchildren are canceled", async () => {
  const { api, family } = killed;
  await api.post(`/v1/operations/${family.trunk}/cancel`);
  for (const id of family.awaited) expect((await api.ended(id)).status).toBe('canceled');
  expect((await api.operation(family.detached)).status).toBe('running');
});

describe('once the next release is deployed', () => {
  const next = forSuite(async () => ({ worker: await killed.deploy() }));

  test.concurrent.each([
    ['adds a step', 'adds', 'go', ['new v2', 'a v1', 'sent'], ['a v1', 'new v2']],
    ['drops a step', 'drops', 'go', ['b v1', 'sent'], ['a v1', 'b v1']],
    ['reorders steps', 'reorders', 'go', ['sent', 'b v1', 'a v1'], ['a v1', 'b v1']],
    ['drops the wait itself', 'skips', 'review', ['a v1', 'b v2'], ['a v1', 'b v2']],
  ])('a deploy that %s strands nothing that waits', async (_, task, signal, values, ran) => {
    const { api, ids } = killed;
    expect(await api.sendSignal(ids[task], signal, 'sent')).toBe(200);
    expect(await api.value(ids[task])).toEqual(values);
    expect(api.notes(ids[task])).toEqual(ran);
  });

  test.concurrent('a kill repeats only the step that it cut short, and a stored step keeps its file', async () => {
    const { api, ids } = killed;
    expect((await api.download(await api.value(ids.interrupted))).text).toBe('paid');
    expect(api.notes(ids.interrupted)).toEqual(['stored', 'cut short', 'at gate', 'cut short']);
  });

  test.concurrent('a kill in the middle of starting a child does not start two', async () => {
    const { api, spawners } = killed;
    for (const id of spawners) {
      // This is past the child that the first attempt was starting.
      const total = api.notes(id).length;
      await api.sendSignal(id, 'total', total);
      const children = await api.value(id);
      expect((await api.started(id, 'spawned', total)).toSorted()).toEqual(children.toSorted());
    }
  });

  test.concurrent('a parent that was killed awaits the children that it had started', async () => {
    const { api, ids, listeners } = killed;
    const id = ids['awaits-children'];
    await api.reaches(id, { attempt: 2, waitsFor: 'children' });
    for (const child of listeners) await api.sendSignal(child, 'go', child);
    expect((await api.value(id)).toSorted()).toEqual(listeners.toSorted());
    expect(await api.childrenOf(id, 'listens')).toHaveLength(3);
  });

  describe.runIf(isSql).concurrent.each([
    ['the whole of a step', 'whole'],
    ['part of a step', 'part'],
  ])('a transaction that is %s', (_, as) => {
    const rowsOf = async (id: string) => (await killed.api.run('rows', { table: killed.table, id })).body;

    test('is committed once through a kill', async () => {
      const id = killed.ids[`commits-${as}`];
      expect(await killed.api.value(id)).toEqual({ committedBy: 1, finishedBy: 2 });
      expect(await rowsOf(id)).toEqual(['paid']);
    });

    test('is rolled back by a throw, and the handler can go on', async () => {
      const id = await killed.api.submit('rolls-back', { table: killed.table, as });
      expect(await killed.api.value(id)).toBe('refused');
      expect(await rowsOf(id)).toEqual(['compensated']);
    });
  });

  // This comes last, since it stops the worker that the others share.
  test('a superseded worker that thaws stores no step and starts no child', async () => {
    const { api, work } = killed;
    const { gate } = newGate(api);
    const [storing, starting] = [await api.submit('stores-late', { gate }), await api.submit('starts-late', { gate })];
    const both = [storing, starting];
    for (const id of both) await api.noted(id, 'at gate');

    await freeze(next.worker, api, 'echo');
    await work();
    for (const id of both) await eventually(() => expect(api.notes(id)).toEqual(['at gate', 'at gate']));
    writeFileSync(`${gate}1`, '');
    for (const id of both) await api.noted(id, 'attempt 1');
    next.worker.signal('SIGCONT');
    expect((await next.worker.stop()).code).toBe(0);
    for (const id of both) expect(await api.steps(id)).toEqual([]);
    expect(await api.childrenOf(starting, 'spawned')).toEqual([]);

    // The call may suspend its parent, which then has a third attempt.
    for (const attempt of [2, 3]) writeFileSync(`${gate}${attempt}`, '');
    expect(await api.value(storing)).toBe('attempt 2');
    const children = await api.value(starting);
    expect((await api.started(starting, 'spawned', 2)).toSorted()).toEqual(children.toSorted());
  });
});
