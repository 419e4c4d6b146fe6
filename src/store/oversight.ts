/**
 * What operators see and set. No operation waits for any of it, and no read gets slower as finished work piles up.
 * A store may take a read in several short steps, so its parts need not be of the same instant.
 */
import type { ChildCounts } from '../protocol/wire.js';
import type { GateName } from './gates.js';
import { TROUBLE_LIMIT } from './limits.js';

/**
 * In status records of these kinds, a store lists the folders of files that are no longer needed, so that they are
 * removed even after a crash. Each record is named `{id}.{fence}`, has no text, and is stored in the commit that causes
 * it. This is a stored format.
 *
 * The first kind is for each folder of a removed operation. The second is for a lease that ends without a success, if
 * its settlement has `hasFiles` or `ifLapsed`.
 */
export const REMOVED_FILES_RECORDS = 'removed-files';
export const ABANDONED_FILES_RECORDS = 'abandoned-files';

export interface Oversight {
  /** The counts of each task that has a live operation or a dead letter, or is paused, sorted by name. Read often. */
  counts(): Promise<Counts>;
  /** Read only when an operator asks, so it may cost more than `counts`. */
  trouble(): Promise<Trouble>;
  /** Up to `limit` of a task's dead letters, each with the time that it failed, latest first. */
  deadLetters(task: string, limit: number): Promise<DeadLetter[]>;
  /** The `TROUBLE_LIMIT` largest, largest first. Its cost grows with the lanes, and on Postgres with what they hold. */
  lanes(): Promise<LaneCounts[]>;
  /** The `TROUBLE_LIMIT` that hold the most, most first. Its cost grows with the gates in use. */
  fullGates(): Promise<FullGate[]>;
  /** Its cost grows with the children. */
  countChildren(parent: string): Promise<ChildCounts['counts']>;
  /** The leases that workers of these names hold, in any order. Canceled ones are left out. */
  leases(workers: string[]): Promise<HeldLease[]>;
  /** Undefined unless the operation is queued, and waits for its stream or its sender. */
  obstacle(id: string): Promise<Obstacle | undefined>;
  /** Makes the hold of a sender's lowest held number due now, for the next sweep. False unless `missing` is what it lacks. */
  skipGap(sender: Pick<HeldSender, 'tenant' | 'name' | 'missing'>): Promise<boolean>;
  /** Durable. No later claim or offer takes from a paused task. Resuming sends every handle, this one too, a hint. */
  pause(task: string, paused: boolean): Promise<void>;
  /** Stores each record, replacing any of the same kind and name. They are durable once a later write is, or at once if any is `durable`. */
  putRecords(records: StatusRecord[]): Promise<void>;
  /**
   * The unexpired records of one kind, oldest first. With `since`, those stored at that time or later. A record can
   * become visible up to `PATIENCE_MS` after a later one, so a reader that resumes should overlap by that much.
   */
  readRecords(kind: string, since?: number): Promise<StoredRecord[]>;
}

export interface Counts {
  now: number;
  tasks: TaskCounts[];
}

export interface TaskCounts {
  task: string;
  paused: boolean;
  /** Operations with the status `queued`, whatever they wait for. */
  queued: number;
  /** The queued operations that could be claimed now, were it not for a pause or a limit. */
  ready: number;
  /** Leased operations. */
  running: number;
  /** Suspended operations. */
  waiting: number;
  failed: number;
  /** The earliest due time among the operations that are first in line for a tenant and priority, up to `WATCHED_FRONTS` of them. */
  waitingSince?: number;
}

export interface Trouble {
  blockedStreams: BlockedStream[];
  heldSenders: HeldSender[];
}

/** A stream that a failure blocks, with its first such failure. */
export interface BlockedStream {
  tenant: string;
  stream: string;
  id: string;
  position: number;
  serial: boolean;
  /** How many later positions there are or, if it is serial, how many are open. A store may check only `HELD_CAP` of them. */
  behind: number;
  /** The operations at the first `SHOWN_BEHIND` of those. */
  next: string[];
}

/** A sender with numbers that wait at a gap. */
export interface HeldSender {
  tenant: string;
  /** As it was submitted. */
  name: string;
  missing: number;
  held: number;
  /** When the first hold ends. */
  until: number;
  /** The operations of its first `SHOWN_BEHIND` held numbers. */
  next: string[];
}

/** `head` is the operation at the stream's first open position. `dueAt` is when the one that waits is or was due. */
export type Obstacle = { dueAt: number } & ({ stream: string; head: string } | { sender: HeldSender });

export interface DeadLetter {
  id: string;
  at: number;
}

export interface HeldLease {
  id: string;
  task: string;
  worker: string;
  startedAt: number;
}

/** A tenant's queued operations of one task. */
export interface LaneCounts {
  task: string;
  tenant: string;
  queued: number;
  ready: number;
}

/** A gate that has no free place, or holds operations. */
export interface FullGate extends GateName {
  width: number;
  perMs?: number;
  held: number;
  /** As in `TaskCounts`, for those that it holds. */
  waitingSince?: number;
}

export function largestBy<Size extends string, Entry extends Record<Size, number>>(
  size: Size,
  entries: Entry[],
): Entry[] {
  return entries.sort((a, b) => b[size] - a[size]).slice(0, TROUBLE_LIMIT);
}

/** Some children that have one status. `last` is the highest of their numbers in the order of acceptance. */
export interface ChildGroup {
  shown: keyof ChildCounts['counts'];
  count: number;
  last: number;
}

/** For engines. `countAfter` groups the next few children, until there are none. */
export async function sumChildren(countAfter: (last: number) => Promise<ChildGroup[]>): Promise<ChildCounts['counts']> {
  const counts = { queued: 0, running: 0, waiting: 0, succeeded: 0, failed: 0, canceled: 0 };
  for (let after = 0; ; ) {
    const groups = await countAfter(after);
    if (groups.length === 0) return counts;
    for (const { shown, count } of groups) counts[shown] += count;
    after = Math.max(...groups.map(({ last }) => last));
  }
}

/** A short text that one process leaves for the others, such as a worker's heartbeat. It expires by itself. */
export interface StatusRecord {
  kind: string;
  name: string;
  text: string;
  keepForMs: number;
  /** Nobody would put it again, so it must outlast a crash or a failover as soon as it is stored. */
  durable?: boolean;
}

export interface StoredRecord {
  name: string;
  text: string;
  at: number;
}
