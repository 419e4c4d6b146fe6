import type { Backend } from '../backend/backend.js';
import { ADMIN } from '../operations/caller.js';
import { viewOperation } from '../operations/read/view.js';
import type { WorkerStats } from '../protocol/stats.js';
import { iso, type Operation } from '../protocol/wire.js';
import type { StoredRecord } from '../store/store.js';
import type { WorkerRecord } from './status-records.js';

/** Reads operations as an admin sees them. The function that it gives picks some, and leaves out any that has gone. */
export async function readOperations(
  { store, catalog }: Backend,
  ids: string[],
): Promise<(ids: string[]) => Operation[]> {
  const records = ids.length > 0 ? await store.get([...new Set(ids)]) : [];
  const byId = new Map(records.map((record) => [record?.id, record && viewOperation(record, ADMIN, catalog)]));
  return (some) => some.flatMap((id) => byId.get(id) ?? []);
}

export function viewWorker({ text, at }: StoredRecord): WorkerStats {
  const { format: _, ...worker } = JSON.parse(text) as WorkerRecord & { format?: number };
  return { ...worker, startedAt: iso(worker.startedAt), seenAt: iso(at) };
}
