/** A real worker on a real store. The runner is the test, which ends each attempt when it chooses. */
import fc from 'fast-check';
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from 'vitest';
import { createBackend } from '../backend/backend.js';
import { Catalog, promptTasks } from '../backend/catalog.js';
import { packPolicy } from '../lifecycle/policy.js';
import { ids, submission } from '../store/conformance/builders.js';
import { storeAt } from '../store/open.js';
import { task } from '../task/task.js';
import { StoreIntake } from './store-intake.js';
import { storePort } from './store-port.js';
import { Worker } from './worker.js';

const SLOTS = 4;
const HOLD_MS = 50;
const termsOf = (guarantee) => ({ policy: packPolicy({ guarantee, retries: 0, backoffMs: 0, timeoutMs: 1e9 }) });
const turn = () => new Promise(setImmediate);

beforeEach(() => void vi.useFakeTimers({ toFake: ['performance', 'setInterval', 'clearInterval'] }));
afterEach(() => void vi.useRealTimers());

async function working(tasks = ['short', 'once']) {
  const clock = { now: 1e12 };
  const store = await storeAt('memory:').open({ namespace: 'raincheck', clock: () => clock.now });
  const write = vi.spyOn(store, 'write');
  const backend = createBackend(new Catalog([]), store, undefined, 'silent');
  const [running, started] = [[], []];
  let listener;
  const runner = {
    ...{ unrunnableTasks: new Set(), isolatedTasks: new Set(), isolatedSlots: 0, abort() {}, async close() {} },
    async start(given) {
      listener = given;
    },
    run(job) {
      listener.report({ kind: 'started', key: job.key });
      running.push(job);
      started.push(job.id);
      expect(running.length).toBeLessThanOrEqual(SLOTS);
    },
  };
  const intake = new StoreIntake(
    backend.events,
    tasks.map((name) => ({ name })),
  );
  const prefetch = { shortMs: 20, holdMs: HOLD_MS, promptTasks: new Set(['once']) };
  const worker = new Worker(storePort(backend), runner, intake, {
    ...backend,
    capacity: SLOTS,
    leaseMs: 1e6,
    prefetch,
  });
  await worker.start();
  onTestFinished(() => store.close());

  async function settled() {
    for (let count = 0; count < 4; count++) await turn();
  }
  async function submit(names, given = {}) {
    const terms = termsOf(given.task === 'once' ? 'at-most-once' : 'at-least-once');
    await store.write({ accept: names.map((id) => submission({ id, task: 'short', terms, ...given })) });
    worker.wake();
    await settled();
  }
  /** Ends what is running after `ms`, or `most` of it, this many times. */
  async function rounds(count, ms = 0, most = SLOTS) {
    for (let round = 0; round < count; round++) {
      vi.advanceTimersByTime(ms);
      for (const { key } of running.slice(0, most)) {
        running.shift();
        listener.report({ kind: 'ended', key, ending: { kind: 'succeed', result: '1' } });
      }
      await settled();
    }
  }
  const leased = async () => (await store.oversight.leases([worker.name])).map(({ id }) => id);
  const waiting = async () => (await leased()).filter((id) => !started.includes(id));
  const holdOver = () => Promise.resolve(vi.advanceTimersByTime(2 * HOLD_MS)).then(settled);
  return { store, backend, clock, worker, runner, write, running, started, submit, rounds, leased, waiting, holdOver };
}

async function claimingAhead() {
  const rig = await working();
  await rig.submit(ids('a', 300));
  await rig.rounds(30);
  const ahead = await rig.waiting();
  expect(ahead.length).toBeGreaterThan(0);
  return { ...rig, ahead };
}

test('slow work is never claimed ahead', async () => {
  const { submit, rounds, write } = await working();
  await submit(ids('a', 300));
  await rounds(60, 20);
  const claims = write.mock.calls.flatMap(([{ claim }]) => claim ?? []);
  expect(claims.filter(({ limit, provisional }) => limit > SLOTS || provisional)).toEqual([]);
});

test('short work is, and starts once each, in order', async () => {
  const { rounds, started, leased } = await claimingAhead();
  await rounds(50);
  expect([started, await leased()]).toEqual([ids('a', 300), []]);
});

test('what finds no slot goes back as if it had never been claimed, so a higher priority passes it', async () => {
  const { store, ahead, holdOver, submit, rounds, started } = await claimingAhead();
  await holdOver();
  for (const record of await store.get(ahead)) expect(record).toMatchObject({ status: 'queued', attempt: 0 });
  expect(await store.attempts(ahead[0])).toEqual([]);
  await submit(['urgent'], { priority: 1 });
  await rounds(1);
  expect(started.slice(-SLOTS)).toEqual(['urgent', ...ahead.slice(0, SLOTS - 1)]);
});

test('it does not start after its hold, as when the task has been paused meanwhile', async () => {
  const { store, rounds, started, leased } = await claimingAhead();
  const before = started.length;
  await store.oversight.pause('short', true);
  await rounds(1, HOLD_MS);
  expect([started.length, await leased()]).toEqual([before, []]);
});

test('one that is canceled never starts', async () => {
  const { store, backend, ahead, rounds, started } = await claimingAhead();
  await store.act({ kind: 'cancel' }, [ahead[0]]);
  backend.events.emit('canceled', ahead[0]);
  await rounds(50);
  expect(started).toEqual(ids('a', 300).filter((id) => id !== ahead[0]));
});

test("its worker's death costs it no retry, and a shutdown gives it back", async () => {
  const { store, clock, worker, ahead, rounds } = await claimingAhead();
  clock.now += 2e6;
  const { lapsed } = await store.sweep(100);
  expect(lapsed.filter(({ id }) => ahead.includes(id)).map(({ provisional }) => provisional)).toEqual(
    ahead.map(() => true),
  );

  const stopping = worker.stop(new Promise(() => {}));
  await turn();
  await rounds(3);
  await stopping;
  expect((await store.get(ahead.slice(-1)))[0]).toMatchObject({ status: 'queued', attempt: 0 });
});

test('however its holds run out, it starts in order', async () => {
  const waits = fc.array(fc.constantFrom(0, 0, 0, 10, 19, 30, 45, 60), { minLength: 20, maxLength: 20 });
  const inOrder = fc.asyncProperty(waits, async (pauses) => {
    const { rounds, started } = await claimingAhead();
    for (const ms of pauses) await rounds(1, ms, 1);
    await rounds(50);
    expect(started).toEqual(ids('a', 300));
  });
  await fc.assert(inOrder, { seed: 1, numRuns: 30 });
});

test('a prompt task is never claimed ahead, and gets its turns all the same', async () => {
  const { submit, rounds, started, write } = await claimingAhead();
  await submit(ids('o', 40), { task: 'once' });
  await rounds(35, 10);
  expect(started.filter((id) => id.startsWith('o'))).toEqual(ids('o', 40));
  const ahead = write.mock.calls.flatMap(([{ claim }]) => (claim?.provisional ? claim.tasks : []));
  expect(new Set(ahead.map(({ name }) => name))).toEqual(new Set(['short']));
});

test.for([3, 150])(
  'a prompt task gets its share beside %i backlogged tasks, and so does each of them',
  async (count) => {
    const tasks = [...ids('task', count), 'once'];
    const { store, submit, rounds, started } = await working(tasks);
    const terms = termsOf('at-least-once');
    const backlog = (task) => ids(`${task}-`, 3000 / count).map((id) => submission({ id, task, terms }));
    await store.write({ accept: tasks.slice(0, -1).flatMap(backlog) });
    await submit([]);
    await rounds(40);
    await submit(ids('once-', 300), { task: 'once' });
    await rounds(15, 10);
    const from = started.length;
    await rounds(230, 10);
    const shares = tasks.map((task) => started.slice(from).filter((id) => id.startsWith(`${task}-`)).length);
    expect(Math.max(...shares) - Math.min(...shares)).toBeLessThanOrEqual(1);
    expect(Math.min(...shares)).toBeGreaterThan(0);
  },
);

test('prompt tasks are those that a late start would wrong', () => {
  const rateLimit = { max: 1, per: '1s' };
  const options = {
    plain: { maxRunning: 1 },
    once: { guarantee: 'at-most-once' },
    rated: { rateLimit },
    planned: { perTenant: () => ({}) },
    urgent: { startWithin: '1s' },
  };
  const catalog = new Catalog(Object.entries(options).map(([name, each]) => task({ name, ...each, run() {} })));
  const served = Object.keys(options).map((name) => catalog.find(name));
  expect(promptTasks(served)).toEqual(['once', 'rated', 'planned', 'urgent']);
});

test('an operation that was submitted as at-most-once starts in its turn, under a lease that is confirmed', async () => {
  const { store, clock, submit, rounds, started, running } = await claimingAhead();
  await submit(['old'], { terms: termsOf('at-most-once') });
  await submit(ids('b', 20));
  while (!started.includes('old')) await rounds(1);
  clock.now += 2e6;
  expect(running.map(({ id }) => id)).toContain('old');
  expect((await store.sweep(100)).lapsed.find(({ id }) => id === 'old').provisional).toBeUndefined();
  await rounds(10);
  expect(started).toEqual([...ids('a', 300), 'old', ...ids('b', 20)]);
});

test('a backlogged task that can no longer run here leaves the worker idle', async () => {
  const busy = ids('task', 6);
  const { submit, rounds, runner, write } = await working(busy);
  for (const task of busy) await submit(ids(`${task}-`, 60), { task });
  await rounds(35);
  runner.unrunnableTasks = new Set(busy.slice(1));
  await rounds(60);
  write.mockClear();
  await rounds(3);
  expect(write).not.toHaveBeenCalled();
});

test('many backlogged tasks take turns from claim to claim, and a quiet one is in every claim', async () => {
  const busy = ids('task', 20);
  const { submit, rounds, started, write } = await working([...busy, 'quiet']);
  for (const task of busy) await submit(ids(`${task}-`, 30), { task });
  await rounds(60);
  const { tasks } = write.mock.calls.findLast(([{ claim }]) => claim)[0].claim;
  expect(tasks.map(({ name }) => name)).toEqual([expect.any(String), expect.any(String), 'quiet']);
  await rounds(120);
  expect(new Set(started).size).toBe(600);
});
