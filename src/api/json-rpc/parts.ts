/** Takes valid JSON apart as text, so that an input is stored, and an id echoed, exactly as it was sent. */
import { endOfString } from '../../protocol/json.js';

/** The items of an array, or the names and values of an object in turn, up to `most`. */
export function partsOf(json: string, most: number): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  for (let at = 0; at < json.length && parts.length < most; at++) {
    const char = json[at];
    if (char === '"') {
      at = endOfString(json, at);
    } else if (char === '[' || char === '{') {
      if (++depth === 1) start = at + 1;
    } else if (char === ']' || char === '}' ? --depth === 0 : depth === 1 && (char === ',' || char === ':')) {
      const part = json.slice(start, at).trim();
      if (part !== '') parts.push(part);
      start = at + 1;
    }
  }
  return parts;
}

/** The first `most` members of an object. */
export function membersOf(json: string, most: number): Map<string, string> {
  const parts = partsOf(json, 2 * most);
  const members = new Map<string, string>();
  for (let at = 0; at < parts.length; at += 2) members.set(JSON.parse(parts[at] as string), parts[at + 1] as string);
  return members;
}
