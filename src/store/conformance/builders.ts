/** Requests with everything filled in but what a test is about. */
import { toFailure } from '../failures.js';
import type {
  Append,
  Claim,
  Failure,
  Gate,
  GateName,
  Group,
  Lease,
  NewEntry,
  Order,
  Submission,
  Success,
  Suspension,
  Terms,
  Verdict,
} from '../store.js';

export const TENANT = 'acme';
export const TASK = 'report';
export const STREAM = '"room"';
export const LEASE_MS = 10_000;
export const GAP_MS = 30_000;
export const KEEP_MS = 7 * 24 * 3_600_000;
export const TERMS: Terms = { policy: '{"retries":3}', keepForMs: KEEP_MS };
export const BLOCK = { block: true };
export const BOOM: Failure = toFailure({ code: 'boom', message: 'It broke.' });

/** An id alone stands for a plain submission. */
export type Draft = string | (Partial<Omit<Submission, 'terms'>> & { id: string; terms?: Partial<Terms> });
type Extras = Partial<Exclude<Draft, string>>;

export function submission(draft: Draft): Submission {
  const given = typeof draft === 'string' ? { id: draft } : draft;
  return { tenant: TENANT, task: TASK, input: '{}', priority: 0, ...given, terms: { ...TERMS, ...given.terms } };
}

export function keyed(id: string, key: string, extras?: Extras) {
  return { id, key: JSON.stringify(key), fingerprint: 'same', ...extras };
}

export function from(name: string, number: number): Submission['sender'] {
  return { name: JSON.stringify(name), number, gapTimeoutMs: GAP_MS };
}

/** Its id is `n` and the number, unless `extras` has another. */
export function numbered(number: number, extras?: Extras) {
  return { id: `n${number}`, sender: from('till', number), fingerprint: 'same', ...extras };
}

export function order(given?: Partial<Order>): Order {
  return { stream: STREAM, serial: false, block: false, ...given };
}

export function ordered(id: string, given?: Partial<Order>, extras?: Extras) {
  return { id, order: order(given), ...extras };
}

export function serial(id: string, given?: Partial<Order>, extras?: Extras) {
  return ordered(id, { serial: true, ...given }, extras);
}

export function gate(name: string, width = 1): Gate {
  return { name, width };
}

export function gateName(name: string): GateName {
  return { task: TASK, tenant: TENANT, name };
}

export function gated(id: string, gates: Gate[], extras?: Extras): Submission {
  return submission({ id, gates, ...extras });
}

export function claimOf(given?: Partial<Claim>): Claim {
  return { worker: 'w1', leaseMs: LEASE_MS, limit: 100, tasks: [{ name: TASK }], ...given };
}

export function succeed(result = '"done"', files?: string): Success {
  return { kind: 'succeed', result, files };
}

export function fail(failure = BOOM): Verdict {
  return { kind: 'fail', failure };
}

export function again(given?: { delayMs?: number; charged?: boolean; alone?: boolean }): Verdict {
  return { kind: 'retry', failure: BOOM, delayMs: 0, charged: true, ...given };
}

/** Unless told otherwise, any news wakes it. */
export function suspend(given?: Partial<Suspension>): Suspension {
  return { kind: 'suspend', waitsFor: 'signal', seen: 0, ...given };
}

/** Only the time wakes it. */
export function sleep(wakeAt: number, given?: Partial<Suspension>): Suspension {
  return { kind: 'suspend', waitsFor: 'sleep', wakeAt, ...given };
}

/** A text alone stands for an unnamed entry. */
export function entries(...drafts: (string | NewEntry)[]): NewEntry[] {
  return drafts.map((draft) => (typeof draft === 'string' ? { text: draft } : draft));
}

/** The text of the entry that comes with children. */
export const STARTED = '"started"';

/** An append that starts children in a group. The group is named after the parent, and its indexes count from 0. */
export function awaiting(parent: Lease, drafts: Draft[], given?: Partial<Group>): Append {
  const group = { name: `of-${parent.id}`, indexes: span(0, drafts.length - 1), failsFast: false, ...given };
  return { ...parent, entries: entries(STARTED), children: { submissions: drafts.map(submission), group } };
}

/** A submission that takes the operation as it is, if there is one. */
export function sharing(id: string, extras?: Extras) {
  return { id, ifExists: 'share' as const, ...extras };
}

/** The whole numbers from `first` to `last`, both included. */
export function span(first: number, last: number): number[] {
  return Array.from({ length: last - first + 1 }, (_, index) => first + index);
}

/** `ids('a', 3)` is `a1`, `a2`, `a3`. */
export function ids(prefix: string, count: number): string[] {
  return span(1, count).map((number) => `${prefix}${number}`);
}
