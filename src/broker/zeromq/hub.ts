/** The bound end, in one gateway. It holds the notices, and sends each to a worker that has room. */
import { Router } from 'zeromq';
import type { Endpoint } from './address.js';
import { Dispatcher } from './dispatcher.js';
import { inBatches, type Received, readToHub, type ToHub, type ToPeer, toFrames } from './frames.js';
import { HEARTBEAT_MS, SOCKET_OPTIONS, TIMEOUT_TICKS } from './socket.js';

const MAX_PEERS = 1000;

export class Hub {
  readonly #dispatcher = new Dispatcher();
  /** For how many heartbeats each peer has been silent, by its routing id in hex. */
  readonly #silentTicks = new Map<string, number>();
  readonly #heartbeat = setInterval(() => this.#tick(), HEARTBEAT_MS);
  #dispatching: NodeJS.Immediate | undefined;

  static async bind({ bindTo, ipv6 }: Endpoint, namespace: string, onLost: (error: Error) => void): Promise<Hub> {
    // With `mandatory`, a send to a peer that has gone fails, which is the only way that a router learns of it.
    const router = new Router({ ...SOCKET_OPTIONS, ipv6, mandatory: true });
    try {
      await router.bind(bindTo);
    } catch (error) {
      router.close();
      throw error;
    }
    const hub = new Hub(router, namespace);
    hub.#listen().catch(onLost);
    return hub;
  }

  private constructor(
    private readonly router: Router,
    private readonly namespace: string,
  ) {}

  close(): void {
    clearInterval(this.#heartbeat);
    this.router.close();
  }

  async #listen(): Promise<void> {
    for await (const [from, ...frames] of this.router) {
      const received = readToHub(frames);
      if (received) this.#handle((from as Buffer).toString('hex'), received);
    }
  }

  #handle(peer: string, { namespace, message }: Received<ToHub>): void {
    const refusal = this.#refusalOf(peer, namespace, message);
    if (refusal) {
      this.#send(peer, refusal);
      return;
    }
    this.#silentTicks.set(peer, 0);
    if (message.say === 'publish') for (const notice of message.notices) this.#dispatcher.add(notice);
    if (message.say === 'ack') for (const ticket of message.tickets) this.#dispatcher.acknowledge(peer, ticket);
    if (message.say === 'want') this.#dispatcher.want(peer, message.tasks, message.window);
    if (message.say === 'bye') this.#drop(peer);
    if (message.id !== undefined) this.#send(peer, { say: 'done', id: message.id });
    if (message.say !== 'beat') this.#dispatchSoon();
  }

  #refusalOf(peer: string, namespace: string, { say }: ToHub): ToPeer | undefined {
    if (namespace !== this.namespace) return { say: 'stranger' };
    if (this.#silentTicks.has(peer)) return undefined;
    if (say !== 'hello') return { say: 'forgotten' };
    return this.#silentTicks.size < MAX_PEERS ? undefined : { say: 'full' };
  }

  #dispatchSoon(): void {
    this.#dispatching ??= setImmediate(() => {
      this.#dispatching = undefined;
      for (const [peer, all] of this.#dispatcher.dispatch()) {
        for (const dealt of inBatches(all)) this.#send(peer, { say: 'work', dealt });
      }
    });
  }

  #tick(): void {
    for (const [peer, ticks] of this.#silentTicks) {
      this.#silentTicks.set(peer, ticks + 1);
      if (ticks < TIMEOUT_TICKS) this.#send(peer, { say: 'beat' });
      else this.#drop(peer);
    }
  }

  /** If the peer has gone or has stopped reading, it is removed and its notices go to others. */
  #send(peer: string, message: ToPeer): void {
    if (this.router.closed) return;
    this.router.send([Buffer.from(peer, 'hex'), ...toFrames(this.namespace, message)]).catch(() => this.#drop(peer));
  }

  #drop(peer: string): void {
    this.#silentTicks.delete(peer);
    this.#dispatcher.leave(peer);
    this.#dispatchSoon();
  }
}
