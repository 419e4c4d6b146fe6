/**
 * What operators see and set. None of it is on the path of an operation, and no read of it grows with the store.
 * A store may take a read in several short steps, so its parts need not be of the same instant.
 */

/**
 * With status records of these kinds, a store lists the folders that it has finished with, so that they are removed
 * even after a crash. Each has no text, is named `{id}.{fence}`, and is stored in the commit that causes it. They are a
 * stored format.
 *
 * The first is for an operation that is removed, if it has files. The second is for a lease that is given up without a
 * success, if its settlement has `hasFiles` or `ifLapsed`.
 */
export const REMOVED_FILES_RECORDS = 'removed-files';
export const ABANDONED_FILES_RECORDS = 'abandoned-files';

export interface Oversight {
  /** A count for each task that has a live operation or a dead letter, or is paused, by name. It is read often. */
  counts(): Promise<Counts>;
  /** Read only while someone looks. */
  trouble(): Promise<Trouble>;
  /** No claim or offer that begins afterwards takes from a paused task. Resuming hints at work, here too. It is durable. */
  pause(task: string, paused: boolean): Promise<void>;
  /** Stores each record, in place of any with its kind and name. It is durable once a later write is. */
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
  /** With that status, whatever they wait for. */
  queued: number;
  /** Those of them that could be claimed now, were it not for a pause or a limit. */
  ready: number;
  running: number;
  failed: number;
  /** The earliest time from which one of the next in line, for any of its first hundred tenants, has been due. */
  waitingSince?: number;
}

export interface Trouble {
  /** Largest first. `id` is the group's last to fail, `at` and `error` its. `code` and `error` are JSON text. */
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
