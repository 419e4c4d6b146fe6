/**
 * An operation's gates as its record keeps them, which is a stored format. They are one short text, so that a script
 * decodes them once for a whole batch of children, and otherwise only copies them.
 */
import type { Gate } from '../store.js';

type Row = [name: string, width: number, perMs?: number, everyStart?: 1];

const LONE_SURROGATE = /\p{Surrogate}/u;

export function encodeGates(gates: Gate[] | undefined): string | undefined {
  if (!gates?.length) return undefined;
  refuseMalformed(gates);
  return JSON.stringify(gates.map(toRow));
}

export function decodeGates(text: string): Gate[] {
  return (JSON.parse(text) as Row[]).map(([name, width, perMs, everyStart]) => ({
    name,
    width,
    ...(perMs !== undefined && { perMs }),
    ...(everyStart && { everyStart: true }),
  }));
}

function toRow({ name, width, perMs, everyStart }: Gate): Row {
  if (perMs === undefined) return [name, width];
  return everyStart ? [name, width, perMs, 1] : [name, width, perMs];
}

/** Any of these would stop the script midway, or spoil a gate's counts. */
function refuseMalformed(gates: Gate[]): void {
  for (const [at, { name, width, perMs = 0, everyStart }] of gates.entries()) {
    if (LONE_SURROGATE.test(name) || !Number.isFinite(width + perMs) || width < 1)
      throw new TypeError('A gate needs a well-formed name, finite numbers, and a width of at least 1.');
    if (gates.findIndex((other) => other.name === name) < at)
      throw new TypeError("An operation's gates need different names.");
    if (gates[at - 1]?.everyStart && !everyStart) throw new TypeError('The gates with everyStart must come last.');
  }
}
