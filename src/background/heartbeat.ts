/** Every `STEP_MS`, writes status records that say this process is alive, and what it has done. */
import { randomUUID } from 'node:crypto';
import type { Backend } from '../backend/backend.js';
import {
  ALIVE_MS,
  HISTORY_MINUTES,
  HISTORY_RECORDS,
  type HistoryRecord,
  STEP_MS,
  WORKERS_RECORDS,
  type WorkerRecord,
} from '../monitoring/status-records.js';
import type { StatusRecord } from '../store/store.js';

const KEEP_HISTORY_MS = HISTORY_MINUTES * 60_000 + STEP_MS;
/** The timer is set this much late, so that one which fires a little early still lands in the new step. */
const LATE_MS = 50;

export class Heartbeat {
  /** Containers can share a host name and a process id. */
  readonly #id = randomUUID();
  #describeWorker: (() => WorkerRecord) | undefined;
  #beats = 0;
  #timer: NodeJS.Timeout | undefined;
  #beating: Promise<void> = Promise.resolve();

  constructor(
    private readonly backend: Backend,
    /** The store's time. */
    private readonly now: () => number,
    private readonly samplesDepth: boolean,
  ) {}

  async start(): Promise<void> {
    this.#schedule();
    await this.#put(this.#workerRecords(ALIVE_MS));
  }

  /** Adds this process to the list of live workers. */
  async announce(describe: () => Omit<WorkerRecord, 'startedAt'>): Promise<void> {
    const since = performance.now();
    this.#describeWorker = () => ({ ...describe(), startedAt: this.now() - (performance.now() - since) });
    if (this.#timer) await this.#put(this.#workerRecords(ALIVE_MS));
  }

  async stop(): Promise<void> {
    clearTimeout(this.#timer);
    await this.#beating;
    await this.#beat(Math.floor(this.now() / STEP_MS), 0, false);
  }

  #schedule(): void {
    const beat = (): void => {
      this.#schedule();
      this.#beating = this.#beat(Math.round(this.now() / STEP_MS) - 1, ALIVE_MS, this.samplesDepth);
    };
    this.#timer = setTimeout(beat, STEP_MS - (this.now() % STEP_MS) + LATE_MS).unref();
  }

  async #beat(step: number, aliveMs: number, samplesDepth: boolean): Promise<void> {
    const { metrics, store } = this.backend;
    const records = this.#workerRecords(aliveMs);
    const addHistory = (name: string, record: HistoryRecord): void => {
      records.push({ kind: HISTORY_RECORDS, name, text: JSON.stringify(record), keepForMs: KEEP_HISTORY_MS });
    };
    const tallies = metrics.takeTallies();
    if (Object.keys(tallies).length > 0) addHistory(`${this.#id} ${++this.#beats}`, { step, tallies });
    const counts = samplesDepth ? await store.oversight.counts().catch(() => undefined) : undefined;
    const depths = counts?.tasks.filter(({ queued }) => queued > 0).map(({ task, queued }) => [task, queued]) ?? [];
    // All gateways write the queue depths under the same name, so only one sample is kept for each step.
    if (depths.length > 0) addHistory(`queued ${step}`, { step, queued: Object.fromEntries(depths) });
    await this.#put(records);
  }

  #workerRecords(keepForMs: number): StatusRecord[] {
    const worker = this.#describeWorker?.();
    return worker ? [{ kind: WORKERS_RECORDS, name: this.#id, text: JSON.stringify(worker), keepForMs }] : [];
  }

  /** A record that is lost leaves a gap in a chart. The sweeper reports the outage. */
  async #put(records: StatusRecord[]): Promise<void> {
    if (records.length > 0) await this.backend.store.oversight.putRecords(records).catch(() => undefined);
  }
}
