import type { ServerResponse } from 'node:http';

/** For a caller that sent `Expect: 100-continue`, and holds its body back until it is asked for. */
export class Invitation {
  #isSent = false;

  constructor(private readonly response: ServerResponse) {}

  send(): void {
    this.#isSent = true;
    this.response.writeContinue();
  }

  /**
   * For when the whole answer has been written. Unless the body was asked for, the connection cannot be used again. Only
   * our half of it is closed, since the caller may have tired of waiting and begun to send.
   */
  withdraw(): void {
    if (!this.#isSent) this.response.socket?.end();
  }
}
