import { setImmediate } from 'node:timers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createBackend } from '../backend/backend.js';
import { Catalog } from '../backend/catalog.js';
import { claimOf, submission } from '../store/conformance/builders.js';
import { openMemoryStore } from '../store/sqlite/index.js';
import { task } from '../task/task.js';
import { FileSweeper } from './file-sweeper.js';
import { Sweeper } from './sweeper.js';

/** A store with one lease, which nobody renews. */
async function withLease(leaseMs: number) {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const store = await openMemoryStore({ namespace: 'test', clock: () => Date.now() });
  const catalog = new Catalog([task({ name: 'report', guarantee: 'at-most-once', run() {} })]);
  const backend = createBackend(catalog, store, undefined, 'silent');
  await store.write({
    accept: [submission({ id: 'a', terms: catalog.terms.get('report') })],
    claim: claimOf({ leaseMs }),
  });
  const sweeper = new Sweeper(backend, new FileSweeper(backend.fileRetention));
  async function statusAfter(ms: number) {
    await vi.advanceTimersByTimeAsync(ms);
    // A commit gathers for one real turn of the event loop, whatever the timers are.
    await new Promise(setImmediate);
    await backend.commits.flushed();
    return (await store.get(['a']))[0].status;
  }
  return { sweeper, statusAfter, jump: (ms: number) => vi.setSystemTime(Date.now() + ms) };
}

test('a lease that had lapsed before the start is reclaimed only after five seconds', async () => {
  const { sweeper, statusAfter, jump } = await withLease(10_000);
  jump(60_000);
  await sweeper.start();
  expect([await statusAfter(4900), await statusAfter(700)]).toEqual(['running', 'failed']);
});

test("so is one that a jump of the store's clock ended", async () => {
  const { sweeper, statusAfter, jump } = await withLease(10_000);
  await sweeper.start();
  await statusAfter(6000);
  jump(60_000);
  expect([await statusAfter(4900), await statusAfter(1200)]).toEqual(['running', 'failed']);
});

test('otherwise a lease is reclaimed as it lapses', async () => {
  const { sweeper, statusAfter } = await withLease(10_000);
  await sweeper.start();
  expect([await statusAfter(9900), await statusAfter(700)]).toEqual(['running', 'failed']);
});
