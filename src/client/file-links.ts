import { FILE_URL_PREFIX } from '../protocol/wire.js';

/** Makes a parsed result's file links absolute, in place, since the caller does not know their base URL. */
export function withAbsoluteLinks(value: unknown, resultUrl: string): unknown {
  const root = { value };
  // A result may be nested more deeply than a recursion can go.
  const holders: Record<string, unknown>[] = [root];
  for (const holder of holders) {
    for (const [key, item] of Object.entries(holder)) {
      if (typeof item === 'string' && item.startsWith(FILE_URL_PREFIX)) holder[key] = new URL(item, resultUrl).href;
      else if (typeof item === 'object' && item) holders.push(item as Record<string, unknown>);
    }
  }
  return root.value;
}
