/** The fields of an answer to INFO. Hosted servers leave some out. */
export type Info = Record<string, string | undefined>;

export function parseInfo(text: string): Info {
  return Object.fromEntries([...text.matchAll(/^(\w+):(.*?)\r?$/gm)].map(([, name, value]) => [name, value]));
}

/** Reads a flat list of names and values. */
export function parsePairs(pairs: string[]): Info {
  return Object.fromEntries(pairs.flatMap((name, at) => (at % 2 === 0 ? [[name, pairs[at + 1]]] : [])));
}

/** Upstash has no section on replication, and sends every write to its primary. A replica would refuse our scripts. */
export function isPrimary({ role = 'master' }: Info): boolean {
  return role === 'master';
}

export function wasPromoted(info: Info): boolean {
  return Number(info.second_repl_offset) >= 0;
}

export function showsReplicas(info: Info): boolean {
  return info.connected_slaves !== undefined;
}
