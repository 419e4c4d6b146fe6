/** The store's time as of the start or the latest sweep, whatever this machine's clock says. It is never ahead of the store. */
export class StoreClock {
  #offset = Date.now() - performance.now();

  now(): number {
    return this.#offset + performance.now();
  }

  set(now: number): void {
    this.#offset = now - performance.now();
  }
}
