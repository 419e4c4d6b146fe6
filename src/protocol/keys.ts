/** The names that callers choose: an idempotency key, a sender's name and a stream's key. */
import { invalid } from './errors.js';
import { quote } from './suggest.js';

export const MAX_KEY_LENGTH = 255;

export function requireKey(text: unknown, what: string): string {
  if (typeof text === 'string' && text.length > 0 && text.length <= MAX_KEY_LENGTH) return text;
  throw invalid(`${what} must be text of 1 to ${MAX_KEY_LENGTH} characters, not ${shown(text)}.`);
}

export function shown(value: unknown): string {
  return typeof value === 'string' ? quote(value) : typeof value === 'object' && value ? 'an object' : String(value);
}
