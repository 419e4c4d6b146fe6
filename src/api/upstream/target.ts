import { invalid } from '../../protocol/errors.js';
import { quote } from '../../protocol/suggest.js';
import type { UpstreamRequest } from '../../protocol/upstream.js';

/** A proxy, a server and a framework may each decode the path once. */
const DECODINGS = 3;
/** Matches a `..` segment. Some servers treat `\` as `/`, end a segment at `;` or NUL, or trim its spaces. */
const PARENT_SEGMENT = /[/\\]\.\.\s*($|[/\\;?#\0])/;

/** Returns what follows `/async` in the URL, byte for byte. Refuses a path that could escape the upstream's. */
export function targetOf(url: string): Pick<UpstreamRequest, 'path' | 'query'> {
  const match = /^\/async(\/[^?#]*)?(\?[^#]*)?$/.exec(url);
  if (!match) throw invalid('The URL must begin with /async, and have no "#" in it.');
  const [, path = '', query = ''] = match;
  let decoded = path;
  for (let round = 0; round < DECODINGS; round++)
    decoded = decoded.replace(/%([\da-f]{2})/gi, (_, hex) => String.fromCharCode(Number.parseInt(hex, 16)));
  if (!PARENT_SEGMENT.test(decoded)) return { path, query };
  throw invalid(`The path ${quote(path)} has ".." in it. Send the path that is meant.`);
}
