import type { Ranked } from './report.js';

export interface SavedRanking {
  approximate: boolean;
  entries: Ranked[];
}

const LONGEST_NAME = 1000;

/**
 * Counts requests by name. Scanners invent URLs without end, so at its capacity the ranking forgets its
 * rarer half. Until then it is exact.
 */
export class Ranking {
  approximate = false;
  readonly #capacity: number;
  #entries = new Map<string, Ranked>();

  constructor(capacity: number = 100_000) {
    this.#capacity = capacity;
  }

  add(fullName: string, requests: number = 1): void {
    const name = fullName.length > LONGEST_NAME ? `${fullName.slice(0, LONGEST_NAME)}…` : fullName;
    const known = this.#entries.get(name);
    if (known) {
      known.requests += requests;
      return;
    }
    if (this.#entries.size >= this.#capacity) this.#forgetRarerHalf();
    // A substring keeps the whole chunk that it was cut from alive. A copy does not.
    const copy = structuredClone(name);
    this.#entries.set(copy, { name: copy, requests });
  }

  save(): SavedRanking {
    return { approximate: this.approximate, entries: [...this.#entries.values()] };
  }

  merge({ approximate, entries }: SavedRanking): void {
    this.approximate ||= approximate;
    for (const { name, requests } of entries) this.add(name, requests);
  }

  /** Most requested first, and by name among equals. */
  top(count: number): Ranked[] {
    return [...this.#entries.values()]
      .sort((a, b) => b.requests - a.requests || (a.name < b.name ? -1 : 1))
      .slice(0, count);
  }

  #forgetRarerHalf(): void {
    this.#entries = new Map(this.top(this.#capacity / 2).map((entry) => [entry.name, entry]));
    this.approximate = true;
  }
}
