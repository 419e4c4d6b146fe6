export const GUARANTEES = ['at-least-once', 'at-most-once', 'exactly-once'] as const;
export type Guarantee = (typeof GUARANTEES)[number];

/** What an operation keeps of its task's options, besides the durations that the store acts on. */
export interface Policy {
  guarantee: Guarantee;
  retries: number;
  backoffMs: number;
  timeoutMs: number;
  keepAfterFetchMs?: number;
  /** The operation's own, if its submit was traced. */
  traceparent?: string;
}

type Packed = [Guarantee, number, number, number, number | null, string?];

/** A compact array, since every operation stores it. This is a stored format: add fields only at the end. */
export function packPolicy({ guarantee, retries, backoffMs, timeoutMs, keepAfterFetchMs }: Policy): string {
  return JSON.stringify([guarantee, retries, backoffMs, timeoutMs, keepAfterFetchMs ?? null] satisfies Packed);
}

export function withTraceparent(packed: string, traceparent: string): string {
  return `${packed.slice(0, -1)},${JSON.stringify(traceparent)}]`;
}

/** A cache of one: operations of the same task tend to come together. */
let latest: { text: string; policy: Readonly<Policy> } | undefined;

export function unpackPolicy(text: string): Readonly<Policy> {
  if (latest?.text !== text) {
    const [guarantee, retries, backoffMs, timeoutMs, keepAfterFetchMs, traceparent] = JSON.parse(text) as Packed;
    latest = {
      text,
      policy: {
        guarantee,
        retries,
        backoffMs,
        timeoutMs,
        keepAfterFetchMs: keepAfterFetchMs ?? undefined,
        traceparent,
      },
    };
  }
  return latest.policy;
}
