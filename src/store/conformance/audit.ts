/** Runs after every test, and checks that the store's counts agree with its operations, and that its gates hold none needlessly. */
import { expect } from 'vitest';
import { AHEAD_CAP, type OperationRecord, type Store } from '../store.js';
import { claimOf } from './builders.js';

interface Handle {
  store: Store;
  pass(ms: number): Promise<unknown>;
}

type Counts = Record<'queued' | 'ready' | 'running' | 'waiting' | 'failed', number>;

export async function audit({ store, pass }: Handle): Promise<void> {
  await pass(0);
  const { tasks } = await store.oversight.counts();
  const truth: Record<string, Counts> = {};
  const countsOf = (task: string): Counts =>
    (truth[task] ??= { queued: 0, ready: 0, running: 0, waiting: 0, failed: 0 });
  for (const { task } of tasks.filter(({ paused }) => paused)) {
    countsOf(task);
    await store.oversight.pause(task, false);
  }

  const heldAtEachGate = new Map<string, OperationRecord>();
  let cursor: string | undefined;
  do {
    const { operations, next } = await store.list({ limit: 500, cursor });
    for (const { task, status, suspended } of operations) {
      if (suspended) countsOf(task).waiting++;
      else if (status !== 'succeeded' && status !== 'canceled') countsOf(task)[status]++;
    }
    for (const each of operations)
      if (each.hold?.gate) heldAtEachGate.set(JSON.stringify([each.task, each.tenant, each.hold.gate]), each);
    cursor = next;
  } while (cursor !== undefined);
  for (const held of heldAtEachGate.values()) await expectFullGate(store, held);

  // The true count of ready operations is how many can now be claimed.
  const claim = claimOf({ limit: 1000, tasks: Object.keys(truth).map((name) => ({ name })) });
  for (let more = claim.tasks.length > 0; more; ) {
    const { claimed } = await store.write({ claim });
    for (const { task } of claimed) countsOf(task).ready++;
    more = claimed.length > 0;
  }

  const counted = tasks.map(({ task, paused: _, waitingSince: __, ...counts }) => [task, counts]);
  expect(Object.fromEntries(counted), 'the counts').toEqual(truth);
  for (const { ready, waitingSince } of tasks) expect(waitingSince !== undefined, 'waitingSince').toBe(ready > 0);
}

/** The seam does not count a gate's spent places, so one that has any passes. */
async function expectFullGate(store: Store, { id, task, tenant }: OperationRecord): Promise<void> {
  const { name, width, freesAt } = (await store.get([id]))[0].outlook.gate;
  if (freesAt !== undefined) return;
  const holders = await store.holders({ task, tenant, name });
  expect(holders.length, `the places in the gate ${name}`).toBeGreaterThanOrEqual(Math.min(width, AHEAD_CAP));
}
