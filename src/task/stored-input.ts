/** An operation's input as the store keeps it: the text that was sent, with the pins of `defaults.ts` if it has any. */
import type { Pin } from './defaults.js';

/** No caller can send this, since a number that would become Infinity has always been refused. */
const MARK = '{"raincheck":1e999,';

export interface StoredInput {
  sent: unknown;
  pins?: Pin;
}

export function withPins(sent: string, pins: string | undefined): string {
  return pins === undefined ? sent : `${MARK}"pins":${pins},"sent":${sent}}`;
}

export function readStored(text: string): StoredInput {
  return text.startsWith(MARK) ? JSON.parse(text) : { sent: JSON.parse(text) };
}
