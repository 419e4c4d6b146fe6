import type { FunnelStep } from './report.js';
import { readableUrl } from './url-text.js';

/** The steps that a request matches are the bits of one integer, so this must stay below 32. */
export const MOST_STEPS = 20;

export type SavedFunnel = [visitor: number, trail: number[]][];

/**
 * Counts the visitors who made each step after the ones before it. A request makes one step at most, and
 * requests with the same time keep the order of their lines.
 *
 * Any later line may be the earliest, so nothing is settled until the end. What is kept is two numbers for
 * each request that matches a step.
 */
export class Funnel {
  readonly #steps: readonly string[];
  readonly #prefixes: string[];
  /** For each visitor: time, matched steps, time, matched steps, and so on. */
  readonly #trails = new Map<number, number[]>();

  constructor(steps: readonly string[]) {
    this.#steps = steps;
    this.#prefixes = steps.map(readableUrl);
  }

  add(visitor: number, time: number, target: string): void {
    const matched = this.#prefixes.reduce(
      (bits, prefix, at) => (target.startsWith(prefix) ? bits | (1 << at) : bits),
      0,
    );
    if (matched === 0) return;
    const trail = this.#trails.get(visitor);
    if (trail) trail.push(time, matched);
    else this.#trails.set(visitor, [time, matched]);
  }

  save(): SavedFunnel {
    return [...this.#trails];
  }

  /** Adds the requests of later lines. A visit may span two files, so counts could not be added. */
  merge(saved: SavedFunnel, renumber: (visitor: number) => number): void {
    for (const [theirs, trail] of saved) {
      const visitor = renumber(theirs);
      this.#trails.set(visitor, (this.#trails.get(visitor) ?? []).concat(trail));
    }
  }

  count(): FunnelStep[] {
    const depths = Array.from(this.#trails.values(), stepsMade);
    return this.#steps.map((step, at) => ({ step, visitors: depths.filter((depth) => depth > at).length }));
  }
}

function stepsMade(trail: number[]): number {
  const requests = Array.from({ length: trail.length / 2 }, (_, at) => ({
    time: trail[2 * at] ?? 0,
    matched: trail[2 * at + 1] ?? 0,
  }));
  requests.sort((a, b) => a.time - b.time);
  return requests.reduce((made, { matched }) => (matched & (1 << made) ? made + 1 : made), 0);
}
