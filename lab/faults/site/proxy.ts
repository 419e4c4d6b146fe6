/** A TCP proxy on loopback, which misbehaves when it is told to. */
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Defer } from '../../../test/services/program.js';

/** The server has this long to finish a commit whose reply is being dropped. */
const COMMIT_MS = 150;

interface Pair {
  client: Socket;
  server: Socket;
  /** Nothing reaches the client any more, not even a close. */
  deaf?: boolean;
  /** Nor the server. */
  mute?: boolean;
}

export class TcpProxy {
  /** Where new connections go. Without it, they are reset. */
  target: number | undefined;
  port = 0;
  /** Each way. */
  delayMs = 0;
  readonly #pairs = new Set<Pair>();
  #refusing = false;
  #trap: { pattern: RegExp; sprung: number } | undefined;

  static async open(defer: Defer, target?: number): Promise<TcpProxy> {
    const proxy = new TcpProxy();
    const listener = createServer({ noDelay: true }, (client) => proxy.#join(client)).listen(0, '127.0.0.1');
    await once(listener, 'listening');
    defer(() => {
      listener.close();
      for (const pair of proxy.#pairs) proxy.#part(pair);
    });
    return Object.assign(proxy, { target, port: (listener.address() as AddressInfo).port });
  }

  /** Each fault resolves once it is over, and says whether it touched a connection. */
  async cut(ms: number): Promise<boolean> {
    const pairs = this.#living();
    this.#refusing = true;
    for (const pair of pairs) this.#part(pair);
    await sleep(ms);
    this.#refusing = false;
    return pairs.length > 0;
  }

  async delay(eachWayMs: number, ms: number): Promise<boolean> {
    this.delayMs = eachWayMs;
    await sleep(ms);
    this.delayMs = 0;
    return this.#living().length > 0;
  }

  /** The open connections fall silent. In the end the server is told, but the client never is. New ones work. */
  async halfOpen(ms: number): Promise<boolean> {
    const pairs = this.#living();
    for (const pair of pairs) pair.deaf = pair.mute = true;
    await sleep(ms);
    for (const { server } of pairs) server.destroy();
    return pairs.length > 0;
  }

  /** Lets each request that matches through, and ends its connection in place of the reply. */
  async dropReplies(pattern: RegExp, ms: number): Promise<boolean> {
    const trap = { pattern, sprung: 0 };
    this.#trap = trap;
    await sleep(ms);
    this.#trap = undefined;
    return trap.sprung > 0;
  }

  #living(): Pair[] {
    return [...this.#pairs].filter(({ deaf }) => !deaf);
  }

  #join(client: Socket): void {
    client.on('error', () => {});
    if (this.#refusing || this.target === undefined) return void client.resetAndDestroy();
    const server = connect({ port: this.target, host: '127.0.0.1', noDelay: true }).on('error', () => {});
    const pair: Pair = { client, server };
    const [toServer, toClient] = [this.#lane(), this.#lane()];
    this.#pairs.add(pair);
    client.on('data', (chunk: Buffer) => {
      if (pair.mute) return;
      toServer(() => server.write(chunk));
      if (this.#trap && !pair.deaf && this.#trap.pattern.test(chunk.toString('latin1'))) {
        this.#trap.sprung++;
        pair.deaf = true;
        setTimeout(() => this.#part(pair), COMMIT_MS);
      }
    });
    server.on('data', (chunk) => pair.deaf || toClient(() => client.write(chunk)));
    server.on('close', () => pair.deaf || toClient(() => client.destroySoon()));
    client.on('close', () => {
      this.#pairs.delete(pair);
      if (!pair.mute) toServer(() => server.destroySoon());
    });
  }

  /** One direction of one connection, which keeps its order as the delay comes and goes. */
  #lane(): (step: () => void) => void {
    let waiting = 0;
    let last: Promise<unknown> = Promise.resolve();
    return (step) => {
      if (waiting === 0 && this.delayMs === 0) return step();
      waiting++;
      last = Promise.all([last, sleep(this.delayMs)]).then(() => {
        waiting--;
        step();
      });
    };
  }

  #part(pair: Pair): void {
    pair.client.destroy();
    pair.server.destroy();
  }
}
