import { hash, randomUUID } from 'node:crypto';
import { configure } from 'safe-stable-stringify';

const canonical = configure({ strict: true });

/** Formatting the time costs more than the random bits, and a busy server makes many ids in a millisecond. */
let latest = { at: -1, prefix: '' };

/** A version 7 UUID: 74 random bits after the time, so that new ids land side by side in a store's index. */
export function randomId(): string {
  const at = Date.now();
  if (at !== latest.at) {
    const time = at.toString(16).padStart(12, '0');
    latest = { at, prefix: `${time.slice(0, 8)}-${time.slice(8)}-7` };
  }
  return latest.prefix + randomUUID().slice(15);
}

/** The same for equal JSON values, whatever the order of their keys. Throws for a value that is not JSON. */
export function digest(value: unknown): string {
  return hash('sha256', canonical(value) as string);
}

/** A version 8 UUID. Stored operations depend on this recipe, so it never changes. */
export function derivedId(tenant: string, task: string, identity: unknown): string {
  const hex = digest([tenant, task, identity]);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-8${hex.slice(15, 18)}-${hex.slice(18, 30)}`;
}

/** The id of a map's child. Neighbours land side by side in a store's index. A stored format. */
export function childId(seed: string, index: number): string {
  return seed.slice(0, -5) + index.toString(16).padStart(5, '0');
}

export function isId(text: string): boolean {
  return /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/.test(text);
}
