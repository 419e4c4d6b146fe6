/**
 * Tracks how far a partition may be committed: up to its first unfinished record, in whatever order records finish.
 * Only unfinished offsets are kept, so memory does not grow while later records overtake a slow one.
 */
export class OffsetTracker {
  /** In ascending order, since a set keeps the order in which it was filled. */
  readonly #unfinished = new Set<bigint>();

  /** `next` is the offset to fetch from. */
  constructor(public next: bigint) {}

  get committable(): bigint {
    const [first = this.next] = this.#unfinished;
    return first;
  }

  fetched(offsets: bigint[], next: bigint): void {
    for (const offset of offsets) this.#unfinished.add(offset);
    this.next = next;
  }

  finished(offset: bigint): void {
    this.#unfinished.delete(offset);
  }
}
