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
  /** It stays hidden from its tenant, even on a gateway that no longer has its task. */
  internal?: boolean;
}

type Packed = [Guarantee, number, number, number, number | null, (string | null)?, 1?];

/** A compact array, since every operation stores it. This is a stored format: add fields only at the end. */
export function packPolicy({ guarantee, retries, backoffMs, timeoutMs, keepAfterFetchMs, internal }: Policy): string {
  const packed: Packed = [guarantee, retries, backoffMs, timeoutMs, keepAfterFetchMs ?? null];
  return JSON.stringify(internal ? [...packed, null, 1] : packed);
}

export function withTraceparent(packed: string, traceparent: string): string {
  const fields = JSON.parse(packed) as Packed;
  fields[5] = traceparent;
  return JSON.stringify(fields);
}

/** A cache of one: operations of the same task tend to come together. */
let latest: { text: string; policy: Readonly<Policy> } | undefined;

export function unpackPolicy(text: string): Readonly<Policy> {
  if (latest?.text !== text) {
    const [guarantee, retries, backoffMs, timeoutMs, keepAfterFetchMs, traceparent, internal] = JSON.parse(
      text,
    ) as Packed;
    latest = {
      text,
      policy: {
        guarantee,
        retries,
        backoffMs,
        timeoutMs,
        keepAfterFetchMs: keepAfterFetchMs ?? undefined,
        traceparent: traceparent ?? undefined,
        internal: internal === 1 || undefined,
      },
    };
  }
  return latest.policy;
}
