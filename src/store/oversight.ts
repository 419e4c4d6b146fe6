/**
 * What operators see and set. None of it is on the path of an operation, and no read of it grows with the store.
 * A store may take a read in several short steps, so its parts need not be of the same instant.
 */

/** The most entries in each list of `Trouble`. */
export const TROUBLE_LIMIT = 100;
/** The most dead letters of one task that are grouped by code: those that failed last. */
export const GROUPED_DEAD_LETTERS = 10_000;
/** The most tenants of one task whose queues are looked at for `waitingSince`. */
export const WATCHED_TENANTS = 100;
/** A sender's held numbers are counted up to here. */
export const HELD_CAP = 1000;
/** A post clears away up to this many more expired notes than it puts up, so they cannot gather. */
export const SPARE_CLEARINGS = 100;

/**
 * On these boards a store records the files that it has finished with, for whoever comes after a crash. Each note is
 * empty, is named `{id}.{fence}`, and goes up in the commit that causes it. They are a stored format.
 *
 * The first is for an operation that is removed, if it has files. The second is for a lease that is given up without a
 * success, if its settlement has `hasFiles` or `ifLapsed`.
 */
export const REMOVED_FILES_BOARD = 'removed-files';
export const ABANDONED_FILES_BOARD = 'abandoned-files';
/** How long such a note is kept, unless someone takes it down. */
export const FILES_NOTE_MS: number = 30 * 24 * 3_600_000;

export interface Oversight {
  /** A count for each task that has a live operation or a dead letter, or is paused, by name. It is read often. */
  census(): Promise<Census>;
  /** Read only while someone looks. */
  trouble(): Promise<Trouble>;
  /** No claim or offer that begins afterwards takes from a paused task. Resuming hints at work, here too. It is durable. */
  pause(task: string, paused: boolean): Promise<void>;
  /** Puts up each note, in place of any with its board and name. It is durable once a later write is. */
  post(notes: Note[]): Promise<void>;
  /**
   * The notes of one board that have not expired, oldest first. With `since`, those posted at that time or later. A note
   * can come into sight after a later one, by up to `PATIENCE_MS`, so a reader that resumes should overlap by that much.
   */
  read(board: string, since?: number): Promise<PostedNote[]>;
}

export interface Census {
  now: number;
  tasks: TaskCensus[];
}

export interface TaskCensus {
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

/** Something that one process tells the others, such as that it is alive. A later post clears it away once it has expired. */
export interface Note {
  board: string;
  name: string;
  text: string;
  keepForMs: number;
}

export interface PostedNote {
  name: string;
  text: string;
  at: number;
}
