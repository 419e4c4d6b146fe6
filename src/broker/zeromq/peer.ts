/** The connecting end, which every process has. It never reconnects: a new hub would know nothing of it. */
import { Dealer } from 'zeromq';
import { SetupError } from '../../protocol/errors.js';
import type { Connection, Consumer, Message, Subscription } from '../broker.js';
import { RequestSocket } from '../request-socket.js';
import type { Endpoint } from './address.js';
import {
  type Assignment,
  inBatches,
  readToPeer,
  type TaskNotice,
  type ToHub,
  type ToPeer,
  toFrames,
} from './frames.js';
import { HEARTBEAT_MS, SOCKET_OPTIONS, TIMEOUT_TICKS } from './socket.js';

const CLOSE_MS = 1000;

/** Something has the port, and does not answer as a hub would. */
export class NoHub extends Error {}

export class Peer extends RequestSocket<number> implements Connection {
  readonly #dealer: Dealer;
  readonly #heartbeat = setInterval(() => this.#tick(), HEARTBEAT_MS);
  readonly #buffered: Assignment[] = [];
  readonly #pendingAcks: number[] = [];
  #receive: Consumer['receive'] | undefined;
  #paused = true;
  #silentTicks = 0;
  #lastId = 0;

  static async join(endpoint: Endpoint, namespace: string): Promise<Peer> {
    const peer = new Peer(endpoint, namespace);
    await peer.#request({ say: 'hello' });
    return peer;
  }

  private constructor(
    private readonly endpoint: Endpoint,
    private readonly namespace: string,
  ) {
    super();
    const { place, connectTo, ipv6 } = endpoint;
    this.#dealer = new Dealer({ ...SOCKET_OPTIONS, ipv6, reconnectInterval: -1, sendHighWaterMark: 0 });
    this.#dealer.events.on('close', () => this.end(new Error(`no gateway is listening at ${place}`)));
    this.#dealer.events.on('disconnect', () => this.end(new NoHub(`${place} closed the connection`)));
    this.#dealer.connect(connectTo);
    this.#listen().catch((error: Error) => this.end(error));
  }

  async publish(messages: Message[]): Promise<void> {
    const all = messages.flatMap(({ to, body }): TaskNotice[] => (to.kind === 'work' ? [[to.task, body]] : []));
    await Promise.all(inBatches(all).map((notices) => this.#request({ say: 'publish', notices })));
  }

  async subscribe({ source, window, receive }: Consumer): Promise<Subscription> {
    const tasks = source.kind === 'work' ? source.tasks : [];
    this.#receive = receive;
    this.#paused = window === 0;
    await this.#request({ say: 'want', tasks, window });
    return {
      setWindow: (next) => {
        this.#paused = next === 0;
        this.#send({ say: 'want', tasks, window: next });
        this.#deliver();
      },
    };
  }

  close(): Promise<void> {
    this.#receive = undefined;
    this.#sendAcks();
    return this.closeAfter(this.#request({ say: 'bye' }), CLOSE_MS);
  }

  async #listen(): Promise<void> {
    for await (const frames of this.#dealer) {
      const received = readToPeer(frames);
      if (received) this.#handle(received.message);
    }
  }

  #handle(message: ToPeer): void {
    const gateway = `gateway at ${this.endpoint.place}`;
    this.#silentTicks = 0;
    if (message.say === 'forgotten') this.end(new Error(`the ${gateway} gave this process up for dead`));
    if (message.say === 'full') this.end(new Error(`the ${gateway} has all the processes that it can take`));
    if (message.say === 'stranger') {
      this.end(new SetupError(`The ${gateway} has another namespace. Give each namespace its own port in --broker.`));
    }
    if (message.say === 'done') {
      this.pending.get(message.id)?.resolve();
      this.pending.delete(message.id);
    }
    if (message.say === 'work') {
      this.#buffered.push(...message.dealt);
      this.#deliver();
    }
  }

  /** Notices that were in flight when the window closed stay buffered, until it reopens or the connection ends. */
  #deliver(): void {
    while (!this.#paused && this.#receive && this.#buffered.length > 0) {
      const [ticket, body] = this.#buffered.shift() as Assignment;
      this.#receive({ body: Buffer.from(body), ack: () => this.#ack(ticket) });
    }
  }

  #ack(ticket: number): void {
    if (this.#pendingAcks.push(ticket) === 1) queueMicrotask(() => this.#sendAcks());
  }

  #sendAcks(): void {
    for (const tickets of inBatches(this.#pendingAcks.splice(0))) this.#send({ say: 'ack', tickets });
  }

  #tick(): void {
    if (++this.#silentTicks < TIMEOUT_TICKS) this.#send({ say: 'beat' });
    else this.end(new NoHub(`${this.endpoint.place} does not answer`));
  }

  #request(message: ToHub): Promise<void> {
    this.#send({ ...message, id: ++this.#lastId });
    return this.confirmation(this.#lastId);
  }

  #send(message: ToHub): void {
    if (this.ended) return;
    // With no high-water mark, a send fails only when the connection has gone, and its event will say why.
    this.#dealer.send(toFrames(this.namespace, message)).catch(() => undefined);
  }

  protected release(): void {
    this.#receive = undefined;
    clearInterval(this.#heartbeat);
    this.#dealer.close();
  }
}
