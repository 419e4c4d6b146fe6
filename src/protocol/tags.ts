/** Tags, by which operations are found. */
import { invalid } from './errors.js';
import { shown } from './keys.js';

/** From a task, and as many again from a submit. */
export const MOST_TAGS = 10;
const TAG = /^[^\p{Cc}\p{Cs}]{1,100}$/u;
/** Raincheck's own tags begin with this. No caller gives, sees or filters by one. */
export const OWN_TAG = 'raincheck.';

/** Takes numbers as text, and skips empty places, so that a tag can come straight from an optional field. */
export function requireTags(given: unknown, what: string): string[] {
  if (!Array.isArray(given)) throw invalid(`${what} must be an array of texts, not ${shown(given)}.`);
  const tags = [
    ...new Set(given.filter((tag) => (tag ?? '') !== '').map((tag) => requireTag(tag, `Each of ${lowered(what)}`))),
  ];
  if (tags.length <= MOST_TAGS) return tags;
  throw invalid(`${what} are ${tags.length}, which is past the limit of ${MOST_TAGS}. Leave some out.`);
}

export function requireTag(given: unknown, what: string): string {
  const tag = Number.isFinite(given) ? String(given) : given;
  if (typeof tag === 'string' && isTag(tag)) return tag;
  const form = `text of 1 to 100 characters, with no control characters, that does not begin with "${OWN_TAG}"`;
  throw invalid(`${what} must be ${form}, not ${shown(given)}.`);
}

export function isTag(text: string): boolean {
  return TAG.test(text) && !text.startsWith(OWN_TAG);
}

export function joinTags(one: string[] = [], other: string[] = []): string[] | undefined {
  return one.length + other.length === 0 ? undefined : [...new Set([...one, ...other])];
}

function lowered(text: string): string {
  return text.charAt(0).toLowerCase() + text.slice(1);
}
