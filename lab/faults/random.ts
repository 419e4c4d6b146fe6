import { createHash } from 'node:crypto';

/** A random generator whose sequence depends only on a seed and a name, and not on the run's timing. */
export class Random {
  #bytes: Buffer;
  #used = 0;

  constructor(seed: number, name: string) {
    this.#bytes = createHash('sha512').update(`${seed} ${name}`).digest();
  }

  fraction(): number {
    if (this.#used === this.#bytes.length) {
      this.#bytes = createHash('sha512').update(this.#bytes).digest();
      this.#used = 0;
    }
    this.#used += 4;
    return this.#bytes.readUInt32BE(this.#used - 4) / 2 ** 32;
  }

  chance(share: number): boolean {
    return this.fraction() < share;
  }

  /** An integer from `least` to `most`, inclusive. */
  between(least: number, most: number): number {
    return Math.floor(least + this.fraction() * (most - least + 1));
  }

  pick<Item>(items: Item[]): Item {
    return items[this.between(0, items.length - 1)] as Item;
  }

  weighted<Item extends { weight: number }>(items: Item[]): Item {
    let left = this.fraction() * items.reduce((sum, { weight }) => sum + weight, 0);
    for (const item of items) {
      left -= item.weight;
      if (left < 0) return item;
    }
    return items.at(-1) as Item;
  }

  shuffled<Item>(items: Item[]): Item[] {
    return items
      .map((item) => ({ item, rank: this.fraction() }))
      .sort((a, b) => a.rank - b.rank)
      .map(({ item }) => item);
  }
}
