/**
 * An operation's input as the store keeps it: the text that was sent, with the pins of `defaults.ts` and the list of its
 * uploads if it has any.
 */

import { INPUT_MARK } from '../protocol/input-mark.js';
import type { FileLink } from '../protocol/wire.js';
import type { Pin } from './defaults.js';

/** Pins and uploads have no line break in them, so this one shows where they end. */
const BEFORE_SENT = ',\n"sent":';
const UPLOADS = `${INPUT_MARK}"uploads":`;
const AFTER_UPLOADS = '\t';

export type StoredUploads = Record<string, Omit<FileLink, 'url'> & { token: string }>;

export interface StoredInput {
  sent: unknown;
  pins?: Pin;
}

export function withPins(sent: string, pins: string | undefined): string {
  return pins === undefined ? sent : `${INPUT_MARK}"pins":${pins}${BEFORE_SENT}${sent}}`;
}

/** The uploads come first and end in a tab, so that they can be read without the rest. */
export function withUploads(stored: string, uploads: StoredUploads): string {
  const rest = stored.startsWith(INPUT_MARK) ? `,${stored.slice(INPUT_MARK.length)}` : `${BEFORE_SENT}${stored}}`;
  return `${UPLOADS}${JSON.stringify(uploads)}${AFTER_UPLOADS}${rest}`;
}

export function hasUploads(stored: string): boolean {
  return stored.startsWith(UPLOADS);
}

export function uploadsIn(stored: string): StoredUploads {
  return hasUploads(stored) ? JSON.parse(stored.slice(UPLOADS.length, stored.indexOf(AFTER_UPLOADS))) : {};
}

export function readStored(text: string): StoredInput {
  return text.startsWith(INPUT_MARK) ? JSON.parse(text) : { sent: JSON.parse(text) };
}

/** Does not parse, which for a large input would block the event loop. */
export function sentText(stored: string): string {
  return stored.startsWith(INPUT_MARK) ? stored.slice(stored.indexOf(BEFORE_SENT) + BEFORE_SENT.length, -1) : stored;
}
