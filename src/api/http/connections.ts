import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/** Limits connections by closing the longest idle one. Node's `maxConnections` would refuse the new one instead. */
export class Connections {
  /** The number of requests in progress on each connection. */
  readonly #open = new Map<Socket, number>();
  /** Keep-alive connections with no request in progress, the longest idle first. */
  readonly #idle = new Set<Socket>();

  constructor(private readonly limit: number) {}

  add(socket: Socket): void {
    this.#open.set(socket, 0);
    socket.once('close', () => this.#forget(socket));
    if (this.#open.size <= this.limit) return;
    const [evicted = socket] = this.#idle;
    this.#forget(evicted);
    evicted.destroy();
  }

  trackRequest(response: ServerResponse): void {
    const { socket } = response.req;
    this.#count(socket, 1);
    response.on('finish', () => this.#count(socket, -1));
  }

  /** Closes connections that the server has ended and only the client keeps open. */
  closeHalfOpen(): void {
    for (const socket of this.#open.keys()) if (socket.writableFinished) socket.destroy();
  }

  #count(socket: Socket, change: number): void {
    const before = this.#open.get(socket);
    if (before === undefined) return;
    this.#open.set(socket, before + change);
    if (before + change === 0) this.#idle.add(socket);
    else this.#idle.delete(socket);
  }

  #forget(socket: Socket): void {
    this.#open.delete(socket);
    this.#idle.delete(socket);
  }
}
