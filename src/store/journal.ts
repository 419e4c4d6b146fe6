/**
 * Each operation has a journal: a list of texts that the store never reads. Steps, signals and the outcomes of children
 * are entries in it. An operation has no journal until its first entry, and the journal is removed with the operation.
 *
 * Some entries are *news*: an unfenced one, and the outcome that leaves a group of children with none pending. News
 * wakes a suspended operation. It never touches a leased one, whose next `suspend` finds the news instead.
 */
import type { Submission } from './submissions.js';

/**
 * An operation can have a journal of each of these names too, with positions and entry names of its own. It takes only
 * fenced appends, with nothing but `entries`. It has no news, the store writes nothing in it, and it is never forgotten,
 * only removed with the operation. It counts towards neither `hasJournal` nor `suspended.entries`.
 */
export type SideJournal = 'output' | 'logs';

export interface NewEntry {
  /** The first entry with a name wins. The names within one append differ. */
  name?: string;
  /** Deletes any entry of the same name, instead of losing to it. */
  replaces?: boolean;
  text: string;
}

/** An append is written whole or not at all. The appends of one write are applied in order. */
export interface Append {
  id: string;
  /** With a fence, the lease must hold, and not be canceled. Without one, the operation must be live. */
  fence?: string;
  /** Unset for the operation's main journal. */
  journal?: SideJournal;
  /** At least one. */
  entries: NewEntry[];
  /** Adds the fence to the operation's `folders`, so that the attempt's files last as long as the operation. */
  keepsFiles?: boolean;
  /** Sets the operation's `failures` to 0. */
  resetsFailures?: boolean;
  /** Accepted with the entries, so a named entry starts them exactly once. Only with a fence. */
  children?: Children;
}

export interface Children {
  /** At most `CHILD_BATCH`. They have different ids, and no `key`, `sender` or `maxQueued`, so none is refused. */
  submissions: Submission[];
  /** Each operation that this creates gets the append's `id` as its `parent`, and this text as its `lineage`. */
  lineage?: string;
  /** Set if the parent awaits them. */
  group?: Group;
}

/**
 * The children of one call or map. Several appends may add to a group, with the same `width` and `failsFast`. Each
 * child is *pending* until its outcome, a `ChildOutcome`, is appended to the parent's journal. That happens once, in
 * the commit that ends the child, even if the parent has ended. For a child that a submission finds already ended, and
 * does not reopen, it happens after the append's own entries. An operation can be pending in any number of groups,
 * or twice in one. A store that must keep its commits short may leave some outcomes to its sweeps: those for a child's
 * later groups, and those of children that were found ended.
 *
 * **Closing.** A group closes for good when its parent ends or, with `failsFast`, at its first outcome that is not a
 * success. Sweeps then cancel its pending children. They spare a *shared* child, and give the group a `canceled`
 * outcome for it. A child is shared while it is pending in an open group too, or if an outside caller wants it: a
 * submission in no group found it pending, or a group found it live and pending nowhere. Reopening resets that.
 *
 * **Width.** A child that is created or reopened while the group has `width` children pending and not held is *held*:
 * it is queued with `waitsFor: 'parent'`, after any hold of its sender's, and has no position or expiry yet. When a
 * child of an open group ends, held children are admitted, oldest first, until the group is at its width again. A held
 * child is also admitted, and then counts towards the width, as soon as any other submission finds it.
 *
 * **Files.** A child whose outcome has `hasFiles` cannot be removed, by a sweep or by hand, until that journal has
 * gone. A sweep that passes over it clears its `keptUntil`. Later sweeps then let it go, and remove it if it was due.
 *
 * When a journal is removed or forgotten, its groups are closed, and their outcomes go nowhere.
 */
export interface Group {
  /** Letters, digits and dashes. It is never used again, by any operation. */
  name: string;
  /** One number for each submission, which the store copies into its outcome. */
  indexes: number[];
  width?: number;
  failsFast: boolean;
}

/** The JSON of an unnamed entry that the store writes. This is a stored format. */
export interface ChildOutcome {
  group: string;
  index: number;
  id: string;
  status: 'succeeded' | 'failed' | 'canceled';
  /** Only for a success that has `files`. */
  hasFiles?: true;
  result?: unknown;
  error?: unknown;
}

/** The store appends this unnamed entry when an operation that has a journal fails or is canceled. A stored format. */
export const ENDED_ENTRY = '{"ended":true}';

/**
 * `position` is that of the append's last entry. Nothing is written for the other kinds, of which the first that
 * applies is given.
 */
export type Appended =
  | { kind: 'written'; position: number; at: number }
  /** The lease is lost or canceled or, with no fence, the operation has ended or does not exist. */
  | { kind: 'lost' }
  /** An entry's name is in use. */
  | { kind: 'taken' }
  /** The children's group has closed. */
  | { kind: 'closed' }
  /** The store is out of memory, and the append has children or is to a side journal. */
  | { kind: 'unavailable' };

export interface Entry {
  /** From 1, in the order of commits. Only a replaced entry leaves a gap. A forgotten journal begins again at 1. */
  position: number;
  at: number;
  text: string;
}

/** The page ends with the entry that takes its texts to `maxBytes`. */
export interface JournalRange {
  id: string;
  journal?: SideJournal;
  after: number;
  limit: number;
  maxBytes: number;
  names?: undefined;
}

export type JournalQuery = JournalRange | { id: string; journal?: SideJournal; names: string[] };

/** Empty for an unknown id. */
export interface JournalPage {
  /** By position. */
  entries: Entry[];
  /** True if there are entries after this page. Never for a read by names. */
  more: boolean;
  now: number;
}
