/** Allows one event in each `everyMs`, after a burst. It reads the clock, since a busy handler lets no timer fire. */
export class LeakyBucket {
  #drainedAt = 0;

  constructor(
    private readonly everyMs: number,
    private readonly burst: number,
  ) {}

  /** Counts an event and returns true, unless the bucket is full. */
  take(): boolean {
    const now = performance.now();
    if (this.#drainedAt - now > this.everyMs * (this.burst - 1)) return false;
    this.#drainedAt = Math.max(this.#drainedAt, now) + this.everyMs;
    return true;
  }
}
