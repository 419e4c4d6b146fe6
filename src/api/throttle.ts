/** Past this many keys the older buckets are dropped early. That is briefly lenient, but it bounds memory. */
const MAX_TRACKED = 200_000;

/** A token bucket for each key. A bucket is stored as one number: the time at which it will be full again. */
export class Throttle {
  readonly #intervalMs: number;
  #current = new Map<string, number>();
  #previous = new Map<string, number>();
  #rotatedAt = 0;

  constructor(
    readonly perSecond: number,
    readonly burst: number,
    private readonly clock: () => number = () => performance.now(),
  ) {
    this.#intervalMs = 1000 / perSecond;
  }

  /** Counts a call and returns 0, or refuses it and returns the milliseconds to wait. */
  take(key: string): number {
    const now = this.clock();
    const burstMs = this.burst * this.#intervalMs;
    // A bucket that is unused between two rotations has refilled, so it can be forgotten.
    if (now - this.#rotatedAt > burstMs || this.#current.size >= MAX_TRACKED) {
      [this.#previous, this.#current, this.#rotatedAt] = [this.#current, new Map(), now];
    }
    const fullAt = Math.max(now, this.#current.get(key) ?? this.#previous.get(key) ?? now) + this.#intervalMs;
    const waitMs = fullAt - now - burstMs;
    if (waitMs > 1e-6) return waitMs;
    this.#current.set(key, fullAt);
    return 0;
  }
}
