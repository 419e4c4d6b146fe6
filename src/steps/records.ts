/** What steps write in an operation's journal. The records and the names of their entries are a stored format. */

import type { StoredFile } from '../files/layout.js';
import { digest } from '../lifecycle/ids.js';
import type { OperationError } from '../protocol/wire.js';
import type { ChildOutcome, NewEntry } from '../store/journal.js';
import type { InputSample } from './input-samples.js';
import type { StoredThrown } from './stored-errors.js';

/** A time on the store's clock: `until`, or `delayMs` after the entry was written. With neither, there is none. */
export interface Deadline {
  delayMs?: number;
  until?: number;
}

/** `error` is what callers are told, and `thrown` is what the handler is given. */
export interface StepFailure {
  error: OperationError;
  thrown: StoredThrown;
  /** A remote worker's own description of what was thrown. */
  foreign?: string;
}

/** One append of a call's or a map's children, for the inputs before `through`. A new `group` begins a new round. */
export interface ChildrenRecord {
  kind: 'call' | 'map';
  name: string;
  task: string;
  group: string;
  /** The children's ids are derived from this one. */
  seed: string;
  total: number;
  failsFast: boolean;
  through: number;
  /** How many outcomes the store will append for these inputs. */
  started: number;
  /** In a map's first record. */
  sample?: InputSample;
  /** For a call. */
  child?: string;
  /** Inputs that share the child of an earlier one, by their task's `identity`. */
  same?: [index: number, first: number][];
  /** Inputs that their task's schema refused. They have no child. */
  refused?: [index: number, message: string][];
}

export type JournalRecord =
  /** With `parts`, the value's JSON is in that many earlier records. */
  | { kind: 'step'; name: string; tookMs: number; value?: unknown; parts?: number; failure?: StepFailure }
  | { kind: 'part'; name: string; index: number; text: string }
  /** A step will be tried again. Each such entry replaces the last, and so carries the first try's start. */
  | ({
      kind: 'try';
      name: string;
      tookMs: number;
      startedAt?: number;
      failures: number;
      error?: OperationError;
      /** Set if a gateway wrote it for a remote attempt, whose report may be repeated. */
      fence?: string;
    } & Deadline)
  /** The value of a `ctx.transaction` that is only a part of its step. */
  | { kind: 'transaction'; name: string; value?: unknown }
  | ({ kind: 'sleep'; name: string } & Deadline)
  | { kind: 'woke'; name: string }
  | ({ kind: 'wait'; name: string } & Deadline)
  /** `sent` is in the form of a stored input. Without it, this is the wait's timeout, which competes for the name. */
  | { kind: 'signal'; name: string; sent?: string; fingerprint?: string }
  | { kind: 'submit'; name: string; child: string }
  | ChildrenRecord
  /** A call, map or submit could not start its children, as when their task's schema refused an input. */
  | { kind: 'refusal'; of: 'call' | 'map' | 'submit'; name: string; failure: StepFailure }
  /** A group's children can never start. Any process may write this, as it would a signal. */
  | { kind: 'deadlock'; group: string; task: string; limit: string }
  | ({ kind: 'file'; fence: string } & StoredFile)
  /** The steps, by `keyOf`, that a retry by hand runs again if this attempt's failure turns out to be the last. */
  | { kind: 'blame'; keys: string[] }
  /** How long the handler must be quiet before it is suspended. See `Replay`. */
  | { kind: 'linger'; ms: number };

/** The store writes the last two. */
export type AnyRecord = JournalRecord | ({ kind?: undefined } & (ChildOutcome | { ended: true }));

/** JSON makes any name safe to store. */
export function keyOf(kind: string, name: string): string {
  return `${kind}:${JSON.stringify(name)}`;
}

/** The entry for a record of which an operation has one for each name. */
export function namedEntry(record: JournalRecord & { name: string }): NewEntry {
  return { name: keyOf(record.kind, record.name), text: JSON.stringify(record) };
}

/** A token is a secret, so the store looks it up by its digest, which its timing cannot give away. */
export function fileEntryName(token: string): string {
  return `file:${digest(token)}`;
}

export function fileEntry(file: StoredFile, fence: string): NewEntry {
  return {
    name: fileEntryName(file.token),
    text: JSON.stringify({ kind: 'file', fence, ...file } satisfies JournalRecord),
  };
}

export function tryEntry(record: JournalRecord & { kind: 'try' }): NewEntry {
  return { ...namedEntry(record), replaces: true };
}

/** A longer value is stored in parts, so that no write holds up the others in the group commit for long. */
const PART_LENGTH = 2 * 2 ** 20;

/** The entries to append, one at a time, before the step's outcome. Undefined if the value goes in the outcome. */
export function partEntries(name: string, value: string): NewEntry[] | undefined {
  if (value.length <= PART_LENGTH) return undefined;
  return Array.from({ length: Math.ceil(value.length / PART_LENGTH) }, (_, index) => {
    const text = value.slice(index * PART_LENGTH, (index + 1) * PART_LENGTH);
    const part: JournalRecord = { kind: 'part', name, index, text };
    return { name: keyOf(`part ${index}`, name), replaces: true, text: JSON.stringify(part) };
  });
}

/** `retries` counts the operation's retries by hand. */
export function blameEntry(retries: number, keys: string[]): NewEntry {
  return {
    name: `blame ${retries}`,
    replaces: true,
    text: JSON.stringify({ kind: 'blame', keys } satisfies JournalRecord),
  };
}

export function lingerEntry(ms: number): NewEntry {
  return { name: 'linger', replaces: true, text: JSON.stringify({ kind: 'linger', ms } satisfies JournalRecord) };
}

/** A value that is JSON text already is spliced in, rather than encoded again. */
export function withValue(record: JournalRecord, valueText: string): string {
  return `${JSON.stringify(record).slice(0, -1)},"value":${valueText}}`;
}

export function timeOf({ delayMs, until }: Deadline, writtenAt: number): number | undefined {
  return delayMs === undefined ? until : writtenAt + delayMs;
}
