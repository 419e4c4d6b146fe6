import type { ServerResponse } from 'node:http';

/** A request with `Expect: 100-continue`. Its client sends the body only after a `100 Continue`. */
export class ExpectContinue {
  #isSent = false;

  constructor(private readonly response: ServerResponse) {}

  sendContinue(): void {
    this.#isSent = true;
    this.response.writeContinue();
  }

  /**
   * Call this after writing the whole reply. If no `100 Continue` was sent, the connection cannot be reused. Only the
   * server's half is closed, because the client may have stopped waiting and begun to send.
   */
  closeIfNotContinued(): void {
    if (!this.#isSent) this.response.socket?.end();
  }
}
