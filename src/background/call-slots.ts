/**
 * Shares a gateway's slots for webhook calls. A tenant, a host, and one tenant's calls to one host may each hold only a
 * share of the slots that are still free. The last `RESERVED_SLOTS` are only for a tenant that has no call to that host,
 * and such a first call is held back only by other first calls. So receivers that hang leave slots for others, however
 * many calls they get.
 */

const RESERVED_SLOTS = 256;
export const CALL_SLOTS: number = 1024 + RESERVED_SLOTS;
const SHORTEST_WAIT_MS = 50;
/** A call is put off by no more than its age, within these bounds, so a long line asks for slots ever more rarely. */
const LONGEST_WAIT_MS = { young: 30_000, old: 3_600_000 };

interface Call {
  startedAt: number;
}

interface Holder {
  /** Oldest first. */
  calls: Set<Call>;
  /** How many pairs of a tenant and a host have those calls. */
  pairs: number;
  /** When the calls that it has put off so far should all have had a slot. */
  bookedUntil: number;
}

export class CallSlots {
  readonly #holders = new Map<string, Holder>();
  #free = CALL_SLOTS;

  /** Returns a function that frees the slot or, if there is none for this call, the milliseconds to put it off by. */
  take(tenant: string, host: string, ageMs: number, now: number = performance.now()): (() => void) | number {
    const pairName = `${tenant} ${host}`;
    const shares: [name: string, share: number][] = [
      [pairName, 1 / 3],
      [`${tenant} `, 1 / 2],
      [` ${host}`, 1],
    ];
    const pair = this.#holders.get(pairName);
    for (const [name, share] of shares) {
      const holder = this.#holders.get(name);
      if (!holder) continue;
      const isFull = pair
        ? holder.calls.size >= share * (this.#free - RESERVED_SLOTS)
        : holder.pairs >= share * this.#free;
      if (isFull) return book(pair ?? holder, ageMs, now);
    }
    const call = { startedAt: now };
    for (const [name] of shares) {
      const holder = this.#holders.get(name) ?? { calls: new Set(), pairs: 0, bookedUntil: 0 };
      this.#holders.set(name, holder);
      holder.calls.add(call);
      if (!pair) holder.pairs++;
    }
    this.#free--;
    return () => {
      this.#free++;
      const isLast = this.#holders.get(pairName)?.calls.size === 1;
      for (const [name] of shares) {
        const holder = this.#holders.get(name) as Holder;
        holder.calls.delete(call);
        if (isLast && --holder.pairs === 0) this.#holders.delete(name);
      }
    };
  }
}

/** Spaces the calls that are put off by how often a slot comes free, judged by how long the median call has lasted. */
function book(holder: Holder, ageMs: number, now: number): number {
  const calls = [...holder.calls];
  const callMs = Math.max(SHORTEST_WAIT_MS, now - (calls[calls.length >> 1] as Call).startedAt);
  const until = Math.max(holder.bookedUntil, now + callMs) + callMs / calls.length;
  const longestMs = Math.min(Math.max(ageMs, LONGEST_WAIT_MS.young), LONGEST_WAIT_MS.old);
  if (until - now > longestMs) return longestMs;
  holder.bookedUntil = until;
  return Math.ceil(until - now);
}
