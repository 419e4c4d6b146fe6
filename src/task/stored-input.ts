/** An operation's input as the store keeps it: the text that was sent, with the pins of `defaults.ts` if it has any. */
import type { Pin } from './defaults.js';

/** No caller's input can begin with this, since a number that would become Infinity is refused. */
const MARK = '{"raincheck":1e999,';
/** Pins have no line break in them, so this one shows where they end. */
const BEFORE_SENT = ',\n"sent":';

export interface StoredInput {
  sent: unknown;
  pins?: Pin;
}

export function withPins(sent: string, pins: string | undefined): string {
  return pins === undefined ? sent : `${MARK}"pins":${pins}${BEFORE_SENT}${sent}}`;
}

export function readStored(text: string): StoredInput {
  return text.startsWith(MARK) ? JSON.parse(text) : { sent: JSON.parse(text) };
}

/** Does not parse, which for a large input would block the event loop. */
export function sentText(stored: string): string {
  return stored.startsWith(MARK) ? stored.slice(stored.indexOf(BEFORE_SENT) + BEFORE_SENT.length, -1) : stored;
}
