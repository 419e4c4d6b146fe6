/**
 * Shares a gateway's slots for webhook calls. A tenant, a host, and one tenant's calls to one host may each hold only a
 * share of the slots that are still free. The last `RESERVED_SLOTS` are only for a tenant that has no call to that host, so
 * receivers that hang leave slots for others, however many calls they get.
 */

const RESERVED_SLOTS = 256;
export const CALL_SLOTS: number = 1024 + RESERVED_SLOTS;
const SHORTEST_WAIT_MS = 50;
const LONGEST_WAIT_MS = 30_000;

interface Call {
  startedAt: number;
}

interface Holder {
  /** Oldest first. */
  calls: Set<Call>;
  /** When the calls that it has put off so far should all have had a slot. */
  bookedUntil: number;
}

export class CallSlots {
  readonly #holders = new Map<string, Holder>();
  #free = CALL_SLOTS;

  /** Returns a function that frees the slot or, if there is none for this call, the milliseconds to put it off by. */
  take(tenant: string, host: string, now: number = performance.now()): (() => void) | number {
    const shares: [name: string, share: number][] = [
      [`${tenant} ${host}`, 1 / 3],
      [`${tenant} `, 1 / 2],
      [` ${host}`, 1],
    ];
    const isFirst = !this.#holders.has(`${tenant} ${host}`);
    const free = isFirst ? this.#free : this.#free - RESERVED_SLOTS;
    for (const [name, share] of shares) {
      const holder = this.#holders.get(name);
      if (holder && holder.calls.size >= share * free) return book(holder, now);
    }
    const call = { startedAt: now };
    for (const [name] of shares) {
      const holder = this.#holders.get(name) ?? { calls: new Set(), bookedUntil: 0 };
      this.#holders.set(name, holder);
      holder.calls.add(call);
    }
    this.#free--;
    return () => {
      this.#free++;
      for (const [name] of shares) {
        const { calls } = this.#holders.get(name) as Holder;
        if (calls.delete(call) && calls.size === 0) this.#holders.delete(name);
      }
    };
  }
}

/** Spaces the calls that are put off by how often a slot comes free, supposing that each takes as long as the oldest has. */
function book(holder: Holder, now: number): number {
  const [oldest] = holder.calls;
  const callMs = Math.max(SHORTEST_WAIT_MS, now - (oldest as Call).startedAt);
  holder.bookedUntil = Math.max(holder.bookedUntil, now + callMs) + callMs / holder.calls.size;
  if (holder.bookedUntil - now > LONGEST_WAIT_MS) holder.bookedUntil = now + callMs;
  return Math.ceil(holder.bookedUntil - now);
}
