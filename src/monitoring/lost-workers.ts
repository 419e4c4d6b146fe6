/**
 * Workers that were reported dead, or fell silent without stopping, and what they held. For a silent one, that is the
 * leases that have been taken back, and any that are yet to lapse.
 */
import { randomUUID } from 'node:crypto';
import type { Backend } from '../backend/backend.js';
import { WORKERS_RECORDS } from '../backend/old-workers.js';
import type { LostWorker, WorkerStats } from '../protocol/stats.js';
import { type Lapsed, type Store, type StoredRecord, TROUBLE_LIMIT } from '../store/store.js';
import { readDepartures } from './departures.js';
import {
  ALIVE_MS,
  LAPSES_RECORDS,
  type LapsesRecord,
  LOST_MS,
  SHOWN_LEASES,
  UNSTOPPED_WORKERS_RECORDS,
} from './status-records.js';
import { readOperations, viewWorker } from './views.js';

/** A worker may make its first claim this long before it says that it has started. */
const FIRST_CLAIM_MS = 1000;

export async function recordLapses(store: Store, leases: Lapsed[]): Promise<void> {
  const records = [...new Set(leases.flatMap(({ worker }) => worker ?? []))].map((worker) => {
    const ids = leases.filter((lease) => lease.worker === worker).map(({ id }) => id);
    const text = JSON.stringify({ worker, count: ids.length, ids: ids.slice(0, SHOWN_LEASES) } satisfies LapsesRecord);
    return { kind: LAPSES_RECORDS, name: randomUUID(), text, keepForMs: LOST_MS };
  });
  // The sweeper's next round reports an outage.
  if (records.length > 0) await store.oversight.putRecords(records).catch(() => undefined);
}

export async function readLostWorkers(backend: Backend): Promise<LostWorker[]> {
  const { oversight } = backend.store;
  // A worker that starts or stops between these reads is in one of the two lists of the living.
  const before = await oversight.readRecords(WORKERS_RECORDS);
  const unstopped = await oversight.readRecords(UNSTOPPED_WORKERS_RECORDS);
  const living = [...before, ...(await oversight.readRecords(WORKERS_RECORDS))];
  const alive = new Set(living.map(({ name }) => name));
  const departureOf = await readDepartures(backend.store);
  const isLost = (record: StoredRecord): boolean => {
    const departure = departureOf(record);
    return departure ? departure.held !== undefined : !alive.has(record.name) && !mayBeReconnecting(record);
  };
  const records = unstopped.filter(isLost).slice(-TROUBLE_LIMIT);
  if (records.length === 0) return [];

  const lost = records.reverse().map((record) => {
    const held = departureOf(record)?.held;
    return { ...viewWorker(record), leases: held?.count ?? 0, ids: new Set(held?.ids), isReported: held !== undefined };
  });
  // A container that restarts keeps its name, so the time tells which of its lives a lease belongs to.
  const lives: WorkerStats[] = [...living.map(viewWorker), ...lost];
  const leases = await oversight.leases(lost.map(({ name }) => name));
  for (const { text, at } of await oversight.readRecords(LAPSES_RECORDS)) {
    const { worker, count, ids } = JSON.parse(text) as LapsesRecord;
    const owner = lost.find(({ name, seenAt }) => name === worker && Date.parse(seenAt) <= at);
    if (!owner || owner.isReported) continue;
    owner.leases += count;
    for (const id of ids) owner.ids.add(id);
  }
  for (const { id, worker, startedAt } of leases) {
    const life = lives.find((each) => each.name === worker && Date.parse(each.startedAt) - FIRST_CLAIM_MS <= startedAt);
    const owner = lost.find((each) => each === life);
    if (!owner || owner.isReported || owner.ids.has(id)) continue;
    owner.leases++;
    owner.ids.add(id);
  }
  const shownIds = ({ ids }: (typeof lost)[number]): string[] => [...ids].slice(0, SHOWN_LEASES);
  const operations = await readOperations(backend, lost.flatMap(shownIds));
  return lost.map((each) => {
    const { ids: _, isReported: __, ...worker } = each;
    return { ...worker, held: operations(shownIds(each)) };
  });
}

/** A remote worker is heard only through a gateway, so one that has just started cannot yet blame it for its silence. */
function mayBeReconnecting(record: StoredRecord): boolean {
  return process.uptime() * 1000 < ALIVE_MS && viewWorker(record).remote === true;
}
