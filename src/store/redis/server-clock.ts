/** Converts a moment of `performance.now()` to the server's time, whatever this machine's clock says. */
export class ServerClock {
  #offset = Number.NEGATIVE_INFINITY;

  /** For a new connection, which may be to another machine. */
  forget(): void {
    this.#offset = Number.NEGATIVE_INFINITY;
  }

  /**
   * The server read `serverMs` between the two moments. The offset stays as low as all the readings allow, so a
   * deadline errs early. A slow answer leaves the offset alone, and a reading that contradicts the offset replaces it.
   */
  observe(serverMs: number, sentAt: number, receivedAt: number): void {
    const least = serverMs - receivedAt;
    // The reading was rounded down to a millisecond.
    const most = serverMs + 1 - sentAt;
    if (this.#offset < least || this.#offset > most) this.#offset = least;
  }

  at(moment: number): number {
    return moment + this.#offset;
  }
}
