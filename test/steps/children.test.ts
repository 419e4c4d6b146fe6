import { describe, expect, test } from 'vitest';
import { openEvents } from '../output/reader.js';
import { times } from '../worker/probes.js';
import { growFamily } from './family.js';
import { eventually, makerOf, sharedFlowApi } from './flow-api.js';

describe.concurrent('children', () => {
  const api = sharedFlowApi();

  /** Waits until all but `count` of a map's children have ended, and returns the ids of those that wait. */
  const stillWaiting = (id: string, task: string, count: number) =>
    eventually(async () => {
      const live = (await api.childrenOf(id, task)).filter(({ status }) => status !== 'succeeded');
      expect(live.map(({ waitsFor }) => waitsFor)).toEqual(Array(count).fill('signal'));
      return live.map((child) => child.id);
    });

  test("a child's result reaches its parent, though retention removed the child first", async () => {
    const id = await api.submit('maps', { child: 'fleeting', waits: [false, true] });
    const [last] = await stillWaiting(id, 'fleeting', 1);
    const [first] = api.notes(id);
    await api.gone(first);
    await api.reaches(id, { attempt: 1, waitsFor: 'children' });
    await api.sendSignal(last, 'go', 'last');
    expect(await api.value(id)).toEqual([first, 'last']);
    expect(api.notes(id)).toEqual([first]);
  });

  test("a child's result reaches its parent, though the child was deleted by hand first", async () => {
    const id = await api.submit('maps', { child: 'kept', waits: [false, true] });
    const [last] = await stillWaiting(id, 'kept', 1);
    const [first] = (await api.started(id, 'kept', 2)).filter((child) => child !== last);
    expect(await api.remove(first)).toBe(204);
    await api.gone(first);
    await api.reaches(id, { attempt: 1, waitsFor: 'children' });
    await api.sendSignal(last, 'go', 'last');
    expect(await api.value(id)).toEqual([first, 'last']);
    expect(await api.started(id, 'kept')).toEqual([last]);
  });

  test.each([
    ["a child's", 'prints'],
    ["a grandchild's", 'forwards'],
  ])('%s file lasts as long as the parent that links to it, and no longer', async (_, child) => {
    const id = await api.submit('links', { child });
    const { file, marker } = await api.value(id);
    await api.gone(marker);
    const [own] = await api.started(id, child);
    for (const held of [own, makerOf(file)]) expect(await api.remove(held)).toBe(409);
    expect((await api.download(file)).text).toBe('Some text.');
    expect(api.onDisk()).toContain(makerOf(file));

    expect(await api.remove(id)).toBe(204);
    for (const released of [own, makerOf(file)]) await api.gone(released);
    await eventually(() => expect(api.onDisk()).not.toContain(makerOf(file)));
  });

  test.each(['canceled', 'failed', 'succeeded'])(
    'once a parent ends as %s, its grandchildren are stopped, and what it only submitted goes on',
    async (status) => {
      const { trunk, detached, running, awaited } = await growFamily(api);
      if (status === 'canceled') await api.post(`/v1/operations/${trunk}/cancel`);
      else await api.sendSignal(trunk, 'end', status);
      expect((await api.ended(trunk)).status).toBe(status);
      for (const id of awaited) expect((await api.ended(id)).status).toBe('canceled');
      await api.noted(running, 'told to stop');
      await api.sendSignal(detached, 'go', 'alive');
      expect(await api.value(detached)).toBe('alive');
    },
  );

  test("a map's progress advances, for polls and events, without waking its parent", async ({ onTestFinished }) => {
    const id = await api.submit('maps', { child: 'kept', waits: [true, true, true] });
    const events = await openEvents(api, id, { defer: onTestFinished });
    for (const [done, child] of (await stillWaiting(id, 'kept', 3)).entries()) {
      await api.reaches(id, { attempt: 1, waitsFor: 'children', progress: { done, total: 3 } });
      expect(await api.steps(id)).toMatchObject([{ kind: 'map', status: 'waiting', done, total: 3 }]);
      await events.until((all) => all.some(({ event, data }) => event === 'progress' && data.progress.done === done));
      await api.sendSignal(child, 'go');
    }
    expect(await api.ended(id)).toMatchObject({ status: 'succeeded', attempt: 2 });
  });
});

describe.concurrent('with --concurrency 1', () => {
  const api = sharedFlowApi('--workers', '1', '--concurrency', '1');

  test('twenty parents of twenty children finish', async () => {
    const inputs = await times(20, (parent) => Array.from({ length: 20 }, (_, child) => 20 * parent + child));
    const ids = await Promise.all(inputs.map((numbers) => api.submit('sums-squares', numbers)));
    const sums = inputs.map((numbers) => numbers.reduce((sum, n) => sum + n * n, 0));
    expect(await Promise.all(ids.map(api.value))).toEqual(sums);
  });

  test('a waiting operation holds no slot, and does not count towards maxQueued', async () => {
    for (const waitsFor of ['sleep', 'signal', 'children']) {
      await api.waiting(await api.submit('narrow', { waitsFor }), waitsFor);
    }
    await api.submit('narrow', {}, { 'raincheck-delay': '1h' });
    expect((await api.post('/v1/tasks/narrow')).body.code).toBe('queue_full');
    expect((await api.run('echo', 'free')).body).toBe('free');
  });

  test('a wait does not count towards timeout, and costs no retry', async () => {
    const id = await api.submit('hurried');
    expect(await api.value(id)).toBe('rested');
    const [{ startedAt, finishedAt }] = await api.steps(id);
    expect(Date.parse(finishedAt) - Date.parse(startedAt)).toBeGreaterThanOrEqual(2500);
  });
});
