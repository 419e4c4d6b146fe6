/** Far fewer than come and go between two collections of the young generation. */
const RENEW_AFTER = 200;

/**
 * A map for entries that come and go thousands of times a second. V8 links each table that a `Map` outgrows to the next.
 * Once one of them is in the old generation, it keeps all the later ones alive, with their entries, until a full
 * collection. Moving to a new `Map` now and then ends that chain. Its lists are copies, so a loop over one may change the map.
 */
export class BusyMap<Key, Value> {
  #map = new Map<Key, Value>();
  #deleted = 0;

  get size(): number {
    return this.#map.size;
  }

  has(key: Key): boolean {
    return this.#map.has(key);
  }

  get(key: Key): Value | undefined {
    return this.#map.get(key);
  }

  set(key: Key, value: Value): void {
    this.#map.set(key, value);
  }

  delete(key: Key): void {
    if (!this.#map.delete(key) || ++this.#deleted < RENEW_AFTER + this.#map.size) return;
    this.#deleted = 0;
    this.#map = new Map(this.#map);
  }

  keys(): Key[] {
    return [...this.#map.keys()];
  }

  values(): Value[] {
    return [...this.#map.values()];
  }
}
