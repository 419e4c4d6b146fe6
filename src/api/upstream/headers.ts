/** Which of a caller's headers are stored, and sent to the upstream. */
import { SetupError } from '../../protocol/errors.js';
import { quote } from '../../protocol/suggest.js';
import type { Access } from '../access.js';

/** Without these the body could not be read, or the request would mean something else. */
const ALWAYS_FORWARDED = [
  'accept',
  'accept-language',
  'content-type',
  'content-encoding',
  'content-language',
  'content-disposition',
  'if-match',
  'if-none-match',
  'if-modified-since',
  'if-unmodified-since',
];
/** Hop-by-hop headers, and those that the upstream trusts Raincheck to have set. */
const NEVER_FORWARDED =
  /^(host|content-length|transfer-encoding|connection|keep-alive|upgrade|te|trailer|expect|raincheck-.*)$/;

export function forwardedHeaders(listed: string[], access: Access): string[] {
  const names = listed.map((name) => name.toLowerCase());
  const bad = names.find((name) => !/^[\w-]+$/.test(name) || NEVER_FORWARDED.test(name));
  if (bad !== undefined)
    throw new SetupError(`${quote(bad)} is not a header that can be forwarded. Take it out of --upstream-headers.`);
  if (names.includes('authorization') && !access.keyless) {
    const fix = "Take it out of --upstream-headers, and put the upstream's user and password in --upstream.";
    throw new SetupError(`Authorization carries Raincheck's own keys, so it cannot be forwarded. ${fix}`);
  }
  return [...new Set([...ALWAYS_FORWARDED, ...names])];
}
