import { expect, onTestFinished, test, vi } from 'vitest';
import { createBackend } from '../backend/backend.js';
import { Catalog } from '../backend/catalog.js';
import { openMemoryStore } from '../store/sqlite/index.js';
import { task } from '../task/task.js';
import { readSchedules } from './cron.js';
import { Scheduler } from './scheduler.js';

const DAILY = { cron: '0 6 * * *' };

/** One store, on which processes come and go. */
async function site() {
  let now = 0;
  const store = await openMemoryStore({ namespace: 'test', clock: () => now });
  onTestFinished(() => store.close());

  /** Starts a process at that time, and returns the ticks that it submits at once. */
  async function startAt(time: string, schedule?: object, prepare = (_accept) => {}) {
    now = Date.parse(`2026-${time}Z`);
    const catalog = new Catalog([task({ name: 'digest', schedule, keepFor: 0, run() {} })]);
    const backend = createBackend(catalog, store, undefined, 'silent');
    const accept = vi.spyOn(backend.commits, 'accept');
    prepare(accept);
    const schedules = await readSchedules(catalog.tasks);
    // The scheduler has caught up once it finds that its next tick is in the future.
    let idle = schedules.length === 0;
    for (const each of schedules) {
      const { next } = each;
      each.next = (after) => {
        idle ||= next(after) > now;
        return next(after);
      };
    }
    const scheduler = new Scheduler(backend, schedules, () => now);
    await scheduler.start();
    await new Promise(setImmediate);
    await expect.poll(() => idle && accept.mock.settledResults.at(-1)?.value?.kind !== 'refused').toBe(true);
    await backend.commits.flushed();
    await new Promise(setImmediate);
    scheduler.stop();
    return accept.mock.calls.map(([{ key }]) => key.slice(10, 21));
  }
  return { startAt };
}

test('a start runs the latest missed tick, once', async () => {
  const { startAt } = await site();
  expect(await startAt('03-01T05:59', DAILY)).toEqual([]);
  expect(await startAt('03-01T06:01', DAILY)).toEqual(['03-01T06:00']);
  expect(await startAt('03-01T06:02', DAILY)).toEqual([]);
  expect(await startAt('03-09T05:00', DAILY)).toEqual(['03-08T06:00']);
  expect(await startAt('03-09T05:30', DAILY)).toEqual([]);
});

test("missed: 'skip' makes nothing up", async () => {
  const { startAt } = await site();
  await startAt('03-01T05:59', DAILY);
  expect(await startAt('03-01T06:01', { ...DAILY, missed: 'skip' })).toEqual([]);
});

test.each([
  ['that is new', [], DAILY],
  ['whose line has changed', [{ cron: '0 7 * * *' }], DAILY],
  ['whose zone has changed', [DAILY], { ...DAILY, timezone: 'Europe/London' }],
  ['that was taken off, and is back', [DAILY, undefined], DAILY],
])('a schedule %s makes nothing up', async (_, earlier, schedule) => {
  const { startAt } = await site();
  for (const each of earlier) await startAt('03-01T05:00', each);
  expect(await startAt('03-01T06:01', schedule)).toEqual([]);
});

test('a tick that a store refused for want of memory is submitted again', async () => {
  const { startAt } = await site();
  await startAt('03-01T05:59', DAILY);
  const refuseOnce = (accept) => accept.mockResolvedValueOnce({ kind: 'refused', reason: 'unavailable', by: 'limit' });
  expect(await startAt('03-01T06:01', DAILY, refuseOnce)).toEqual(['03-01T06:00', '03-01T06:00']);
});
