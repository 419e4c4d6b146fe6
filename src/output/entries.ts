/**
 * What an operation's side journal `output` holds. This is a stored format.
 *
 * Each value and each reset has a *position*, from 1, which is never used again. An entry is a line of JSON, its head,
 * and a chunk has one more line for each value. So a gateway passes values on without parsing them.
 */
import type { Entry, NewEntry } from '../store/journal.js';
import type { Standing } from './standing.js';

export const STANDING = 'standing';
export const FAILED = 'failed';
export const SET_ASIDE = 'aside';
export const PLACE = 'place';

/** Chunks vary in size, so one named entry in this many positions lets a reader find its place. */
export const CHECKPOINT_EVERY = 256;

/** A value as JSON text, and the step that emitted it, if one did. */
export interface Emitted {
  text: string;
  step?: string;
}

/** All the values of each stored step whose output was withdrawn only to be put in a new place. */
export type SetAside = [step: string, texts: string[]][];

/** How far an attempt has come in its operation's output. The indexes count the values that stand. See `CleanRun`. */
export interface RunPlace {
  count: number;
  bytes: number;
  reached: number;
  /** -1 if no value is expected. */
  expected: number;
  hasAside: boolean;
}

/** See `OutputWriter`. */
export interface WriterPlace {
  position: number;
  sent: number;
  secured: number;
}

/** Where a remote attempt was after its report of this number. */
export interface Place {
  fence: string;
  number: number;
  run: RunPlace;
  writer: WriterPlace;
}

export type Head =
  | { kind: 'chunk'; first: number; step?: string }
  /** The first `keep` of the values that stood still do. */
  | { kind: 'reset'; position: number; keep: number }
  | { kind: 'checkpoint' }
  /** The effect of all the resets so far. */
  | ({ kind: 'standing' } & Standing)
  /** An attempt failed when the last position was `through`. Its own values begin after the first `keep`. */
  | { kind: 'failed'; through: number; keep: number }
  /** Its second line is a `SetAside`. */
  | { kind: 'aside' }
  | ({ kind: 'place' } & Place)
  | { kind: 'report' };

export function chunkEntry(first: number, step: string | undefined, texts: string[]): NewEntry {
  return { text: `${JSON.stringify({ kind: 'chunk', first, step } satisfies Head)}\n${texts.join('\n')}` };
}

export function resetName(position: number): string {
  return `reset ${position}`;
}

export function resetEntry(position: number, keep: number): NewEntry {
  return { name: resetName(position), text: JSON.stringify({ kind: 'reset', position, keep } satisfies Head) };
}

/** The entry of this name comes before the one that holds `position`. The first positions have none. */
export function checkpointName(position: number): string {
  return `at ${Math.floor(position / CHECKPOINT_EVERY)}`;
}

/** The checkpoint, if any, that must precede an entry with these positions. */
export function checkpointsFor(first: number, last: number): NewEntry[] {
  if (Math.floor((first - 1) / CHECKPOINT_EVERY) === Math.floor(last / CHECKPOINT_EVERY)) return [];
  return [{ name: checkpointName(last), text: JSON.stringify({ kind: 'checkpoint' } satisfies Head) }];
}

export function standingEntry(standing: Standing): NewEntry {
  return { name: STANDING, replaces: true, text: JSON.stringify({ kind: 'standing', ...standing } satisfies Head) };
}

export function failedEntry(through: number, keep: number): NewEntry {
  return { name: FAILED, replaces: true, text: JSON.stringify({ kind: 'failed', through, keep } satisfies Head) };
}

export function setAsideEntry(aside: SetAside): NewEntry {
  const head = JSON.stringify({ kind: 'aside' } satisfies Head);
  return { name: SET_ASIDE, replaces: true, text: `${head}\n${JSON.stringify(aside)}` };
}

/** The first has a name of its own, so that a report which arrives twice at once is stored once. */
export function placeEntries(place: Place): NewEntry[] {
  return [
    { name: `report ${place.fence} ${place.number}`, text: JSON.stringify({ kind: 'report' } satisfies Head) },
    { name: PLACE, replaces: true, text: JSON.stringify({ kind: 'place', ...place } satisfies Head) },
  ];
}

export function parseEntry({ text }: Entry): { head: Head; lines: string[] } {
  const lines = text.split('\n');
  return { head: JSON.parse(lines.shift() as string) as Head, lines };
}

export function findEntry<Kind extends Head['kind']>(
  entries: Entry[],
  kind: Kind,
): { head: Head & { kind: Kind }; lines: string[]; position: number } | undefined {
  for (const entry of entries) {
    const { head, lines } = parseEntry(entry);
    if (head.kind === kind) return { head: head as Head & { kind: Kind }, lines, position: entry.position };
  }
  return undefined;
}
