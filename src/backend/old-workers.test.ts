import { expect, onTestFinished, test, vi } from 'vitest';
import { workerRecords } from '../monitoring/status-records.js';
import { serveJournal } from '../operations/journal.js';
import { storeLogs } from '../remote/reported-logs.js';
import { claimOf, submission } from '../store/conformance/builders.js';
import { openMemoryStore } from '../store/sqlite/index.js';
import { withPins, withUploads } from '../task/stored-input.js';
import { createBackend } from './backend.js';
import { Catalog } from './catalog.js';
import { WORKERS_RECORDS } from './old-workers.js';
import { settleSuspension } from './settle.js';

const WORKER = { name: 'w', tasks: [], running: 0, capacity: 1, startedAt: 0 };
const PINNED = withPins('{}', '{}');

async function besideOldWorker() {
  const store = await openMemoryStore({ namespace: 'test' });
  const backend = createBackend(new Catalog([]), store, undefined, 'silent');
  const keepOldWorker = (keepForMs: number) =>
    store.oversight.putRecords([{ kind: WORKERS_RECORDS, name: 'old', text: JSON.stringify(WORKER), keepForMs }]);
  await store.oversight.putRecords(workerRecords('new', WORKER, false));
  await keepOldWorker(60_000);
  await backend.oldWorkers.watch();
  onTestFinished(() => backend.oldWorkers.stop());
  return { ...backend, keepOldWorker };
}

test("inputs go without their schema's defaults until the last old worker has stopped", async () => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
  onTestFinished(() => void vi.useRealTimers());
  const { oldWorkers, keepOldWorker } = await besideOldWorker();
  expect(oldWorkers.readable(PINNED)).toBe('{}');
  expect(oldWorkers.readable(withUploads(PINNED, {}))).toBe(withUploads(PINNED, {}));
  await keepOldWorker(0);
  await vi.advanceTimersToNextTimerAsync();
  await vi.waitFor(() => expect(oldWorkers.readable(PINNED)).toBe(PINNED));
});

test('beside an old worker, a log line is not stored, and a RetryLater is a free retry', async () => {
  const backend = await besideOldWorker();
  const { store } = backend;
  const [attempt] = (await store.write({ accept: [submission('a')], claim: claimOf() })).claimed;
  await serveJournal(backend, attempt, { verb: 'append-side', journal: 'logs', entries: [{ text: '1' }] });
  await storeLogs(backend, attempt, 1, [{ level: 'info', message: 'From Python.' }]);
  expect((await store.readJournal({ id: 'a', journal: 'logs', after: 0, limit: 9, maxBytes: 99 })).entries).toEqual([]);
  await settleSuspension(backend, attempt, { kind: 'suspend', waitsFor: 'sleep', wakeAt: 2 ** 45, inMs: 0 });
  expect((await store.write({ claim: claimOf() })).claimed).toMatchObject([{ attempt: 2, failures: 0 }]);
});
