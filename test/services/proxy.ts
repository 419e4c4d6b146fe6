/** A TCP proxy on loopback that can cut, delay and silence connections. */
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Defer } from './program.js';

/** When a reply is dropped, the connection stays open this long so that the server can finish its commit. */
const COMMIT_MS = 150;

interface Pair {
  client: Socket;
  server: Socket;
  /** Nothing reaches the client any more, not even a close. */
  dropsToClient?: boolean;
  /** Nothing reaches the server any more. */
  dropsToServer?: boolean;
}

/** Opens a proxy to the server at `address`, and returns the same URL with the proxy's port. */
export async function behindProxy(defer: Defer, address: string): Promise<{ url: string; link: TcpProxy }> {
  const url = new URL(address);
  const link = await TcpProxy.open(defer, Number(url.port));
  url.port = String(link.port);
  return { url: url.href, link };
}

export class TcpProxy {
  /** The port that new connections are forwarded to. If it is unset, they are reset. */
  target: number | undefined;
  port = 0;
  /** The delay that is added in each direction. */
  delayMs = 0;
  /** If set, new connections are accepted but never answered. */
  hangs = false;
  /** The open connections from clients. */
  readonly sockets = new Set<Socket>();
  readonly #listener = createServer({ noDelay: true }, (client) => this.#accept(client));
  readonly #pairs = new Set<Pair>();
  #refusing = false;
  #dropRule: { pattern: RegExp; matches: number } | undefined;

  static async open(defer: Defer, target?: number, address = '127.0.0.1'): Promise<TcpProxy> {
    const proxy = new TcpProxy();
    await once(proxy.#listener.listen(0, address), 'listening');
    defer(() => proxy.close());
    return Object.assign(proxy, { target, port: (proxy.#listener.address() as AddressInfo).port });
  }

  close(): void {
    this.#listener.close();
    for (const socket of this.sockets) socket.destroy();
    for (const pair of this.#pairs) this.#destroy(pair);
  }

  /**
   * Closes every connection and refuses new ones for `ms`. Like the faults below, it resolves when it is over, to
   * whether it affected a connection.
   */
  async cut(ms: number): Promise<boolean> {
    const pairs = this.#openPairs();
    this.#refusing = true;
    for (const pair of pairs) this.#destroy(pair);
    await sleep(ms);
    this.#refusing = false;
    return pairs.length > 0;
  }

  async delay(eachWayMs: number, ms: number): Promise<boolean> {
    this.delayMs = eachWayMs;
    await sleep(ms);
    this.delayMs = 0;
    return this.#openPairs().length > 0;
  }

  /** Drops all traffic on the open connections, and after `ms` closes only their server side. New connections work. */
  async halfOpen(ms: number): Promise<boolean> {
    const pairs = this.#openPairs();
    for (const pair of pairs) pair.dropsToClient = pair.dropsToServer = true;
    await sleep(ms);
    for (const { server } of pairs) server.destroy();
    return pairs.length > 0;
  }

  /** For `ms`, forwards each request that matches `pattern`, then drops the reply and closes the connection. */
  async dropReplies(pattern: RegExp, ms: number): Promise<boolean> {
    const dropRule = { pattern, matches: 0 };
    this.#dropRule = dropRule;
    await sleep(ms);
    this.#dropRule = undefined;
    return dropRule.matches > 0;
  }

  #openPairs(): Pair[] {
    return [...this.#pairs].filter(({ dropsToClient }) => !dropsToClient);
  }

  #accept(client: Socket): void {
    this.sockets.add(client);
    client.on('error', () => {}).on('close', () => this.sockets.delete(client));
    if (this.hangs) return void client.resume();
    if (this.#refusing || this.target === undefined) return void client.resetAndDestroy();
    const server = connect({ port: this.target, host: '127.0.0.1', noDelay: true }).on('error', () => {});
    const pair: Pair = { client, server };
    const [toServer, toClient] = [this.#delayQueue(), this.#delayQueue()];
    this.#pairs.add(pair);
    client.on('data', (chunk: Buffer) => {
      if (pair.dropsToServer) return;
      toServer(() => server.write(chunk));
      if (this.#dropRule && !pair.dropsToClient && this.#dropRule.pattern.test(chunk.toString('latin1'))) {
        this.#dropRule.matches++;
        pair.dropsToClient = true;
        setTimeout(() => this.#destroy(pair), COMMIT_MS);
      }
    });
    server.on('data', (chunk) => pair.dropsToClient || toClient(() => client.write(chunk)));
    server.on('close', () => pair.dropsToClient || toClient(() => client.destroySoon()));
    client.on('close', () => {
      this.#pairs.delete(pair);
      if (!pair.dropsToServer) toServer(() => server.destroySoon());
    });
  }

  /** A queue that delays one direction of a connection. It keeps the data in order even when `delayMs` changes. */
  #delayQueue(): (step: () => void) => void {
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

  #destroy(pair: Pair): void {
    pair.client.destroy();
    pair.server.destroy();
  }
}
