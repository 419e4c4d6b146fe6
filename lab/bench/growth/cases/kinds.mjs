import { compare } from '../compare.mjs';
import { roundTripRate, withStore } from '../site.mjs';

const keyed = (n) => `Idempotency-Key: ${crypto.randomUUID()}-${n}\r\n`;
const numbered = (n) => `Raincheck-Sender: bench\r\nRaincheck-Sequence: ${n + 1}\r\n`;

const KINDS = [
  { name: 'plain', task: 'plain' },
  { name: 'serial, 1,000 keys', task: 'serial' },
  { name: 'serial, 32 keys', task: 'crowded' },
  { name: 'results, 1,000 keys', task: 'results' },
  { name: 'exactly-once, by key', task: 'once', headersOf: keyed },
  { name: 'exactly-once, one sender', task: 'once', headersOf: numbered },
  { name: 'exactly-once, ctx.transaction', task: 'transacted', headersOf: keyed, needsSql: true },
];

/** Compares ordered and exactly-once tasks with a plain task. */
export function kinds(name, plan) {
  const sides = KINDS.filter(({ needsSql }) => !(needsSql && name === 'redis'));
  return compare(sides, plan, ({ task, headersOf }) =>
    withStore(name, async (store) => ({ 'round trips/s': await roundTripRate(store, task, plan, headersOf) })),
  );
}
