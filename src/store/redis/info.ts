/** The fields of an answer to INFO. Hosted servers leave some out. */
export type Info = Record<string, string | undefined>;

export function parseInfo(text: string): Info {
  return Object.fromEntries([...text.matchAll(/^(\w+):(.*?)\r?$/gm)].map(([, name, value]) => [name, value]));
}
