/** Keeps remote workers on the list of live workers, from what their requests say of them. */
import type { Backend } from '../backend/backend.js';
import { WORKERS_RECORDS } from '../backend/old-workers.js';
import { departureRecord } from '../monitoring/departures.js';
import { ALIVE_MS, workerRecords } from '../monitoring/status-records.js';
import { MAX_CLAIM_WAIT_MS, type WorkerDescription } from '../protocol/work.js';
import type { StatusRecord } from '../store/store.js';

/** A change is stored this soon, with any others. */
const GATHER_MS = 1000;
/** A record of this age is stored again, since the worker may now be silent for a whole wait. */
const REFRESH_MS = ALIVE_MS - MAX_CLAIM_WAIT_MS - 2 * GATHER_MS;

interface Seen {
  worker: WorkerDescription;
  firstSeenAt: number;
  storedAt: number;
}

export function isLeaving({ capacity, lost }: WorkerDescription): boolean {
  return capacity === 0 || lost !== undefined;
}

export class Presence {
  readonly #seen = new Map<string, Seen>();
  readonly #changed = new Set<Seen>();
  #timer: NodeJS.Timeout | undefined;

  constructor(private readonly backend: Backend) {}

  /** Resolves once a worker that has come is stored as such. */
  saw(worker: WorkerDescription): Promise<void> | undefined {
    const known = this.#seen.get(worker.id);
    // A request that was overtaken by the worker's last must not bring it back.
    if (known && isLeaving(known.worker) && performance.now() - known.storedAt < GATHER_MS) return undefined;
    const seen = known ?? { worker, firstSeenAt: this.backend.clock.now(), storedAt: 0 };
    const isNews = !known || isLeaving(known.worker) || worker.capacity !== seen.worker.capacity;
    if (isNews || worker.running !== seen.worker.running || performance.now() - seen.storedAt > REFRESH_MS) {
      this.#changed.add(seen);
      this.#timer ??= setTimeout(() => void this.#store(), GATHER_MS).unref();
    }
    seen.worker = worker;
    this.#seen.set(worker.id, seen);
    return isNews ? this.#store() : undefined;
  }

  /** Rejects if it is not stored, so that the worker says it again. Otherwise a clean stop would pass for a loss. */
  async left(worker: WorkerDescription): Promise<void> {
    const known = this.#seen.get(worker.id);
    if (known) this.#changed.delete(known);
    const seen = { worker, firstSeenAt: known?.firstSeenAt ?? this.backend.clock.now(), storedAt: performance.now() };
    this.#seen.set(worker.id, seen);
    // A lost worker goes off the list of live workers, and stays among those that never stopped.
    const records = recordsOf(seen, worker.lost === undefined).map((record) =>
      record.kind === WORKERS_RECORDS ? { ...record, keepForMs: 0 } : record,
    );
    await this.backend.store.oversight.putRecords([departureRecord(recordName(worker), worker.lost), ...records]);
  }

  close(): void {
    clearTimeout(this.#timer);
  }

  async #store(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const now = performance.now();
    const records = [...this.#changed].flatMap((seen) => {
      seen.storedAt = now;
      return recordsOf(seen, false);
    });
    this.#changed.clear();
    for (const [id, { storedAt }] of this.#seen) if (now - storedAt > ALIVE_MS) this.#seen.delete(id);
    // The sweeper reports an outage.
    if (records.length > 0) await this.backend.store.oversight.putRecords(records).catch(() => undefined);
  }
}

function recordName({ id }: WorkerDescription): string {
  return `remote ${id}`;
}

function recordsOf({ worker, firstSeenAt }: Seen, hasStopped: boolean): StatusRecord[] {
  const { name, tasks, capacity, running = 0, startedAt = firstSeenAt } = worker;
  return workerRecords(recordName(worker), { name, tasks, running, capacity, startedAt, remote: true }, hasStopped);
}
