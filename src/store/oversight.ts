/**
 * What operators see and set. No operation waits for any of it, and no read gets slower as the store grows.
 * A store may take a read in several short steps, so its parts need not be of the same instant.
 */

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
  /** Durable. No later claim or offer takes from a paused task. Resuming sends every handle, this one too, a hint. */
  pause(task: string, paused: boolean): Promise<void>;
  /** Stores each record, replacing any of the same kind and name. They are durable once a later write is. */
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
  /** The earliest due time among the operations at the front of its first `WATCHED_TENANTS` tenants' queues. */
  waitingSince?: number;
}

export interface Trouble {
  /** Largest group first. `id`, `at` and `error` describe its latest failure. `code` and `error` are JSON text. */
  deadLetters: { task: string; code: string; count: number; id: string; error: string; at: number }[];
  /** Streams that a failure blocks, each with its first such failure. `behind` counts the later positions. */
  blockedStreams: { tenant: string; stream: string; id: string; position: number; behind: number }[];
  /** Senders with numbers that wait at a gap. `name` is as it was submitted, and `until` is when the first hold ends. */
  heldSenders: { tenant: string; name: string; missing: number; held: number; until: number }[];
}

/** A short text that one process leaves for the others, such as a worker's heartbeat. It expires by itself. */
export interface StatusRecord {
  kind: string;
  name: string;
  text: string;
  keepForMs: number;
}

export interface StoredRecord {
  name: string;
  text: string;
  at: number;
}
