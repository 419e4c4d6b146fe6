import { type Channel, type ChannelModel, connect } from 'amqplib';
import { BROKER_TIMEOUT_MS } from '../broker.js';
import { withTimeout } from '../timeout.js';
import type { RabbitAddress } from './address.js';

/** A silent broker is noticed within three heartbeats. */
const HEARTBEAT_S = Math.floor(BROKER_TIMEOUT_MS / 3000);
const CLOSE_MS = 2000;

/** The sockets and channels of one `Connection`. If one fails they all end, and every request has a deadline. */
export class Sockets {
  readonly #destroy = new AbortController();
  readonly #models: ChannelModel[] = [];
  readonly #channels: Channel[] = [];
  #failure: Error | undefined;
  #closing: Promise<void> | undefined;
  #onLost: ((error: Error) => void) | undefined;

  constructor(private readonly address: RabbitAddress) {}

  get usable(): boolean {
    return !this.#failure && !this.#closing;
  }

  /** If the connection is already lost, `onLost` is called at once. */
  whenLost(onLost: (error: Error) => void): void {
    if (this.#failure) onLost(this.#failure);
    else this.#onLost = onLost;
  }

  /** `name` is what RabbitMQ's own tools show. */
  async connectAs(name: string): Promise<ChannelModel> {
    const { host: hostname, port, options, tls } = this.address;
    const socket = { ...tls, noDelay: true, signal: this.#destroy.signal, clientProperties: { connection_name: name } };
    const model = await this.withDeadline(connect({ ...options, hostname, port, heartbeat: HEARTBEAT_S }, socket));
    this.#models.push(model);
    return model.on('error', this.lose).on('close', (error) => this.lose(error ?? new Error('the connection closed')));
  }

  async track<Opened extends Channel>(opening: Promise<Opened>): Promise<Opened> {
    const channel = await this.withDeadline(opening);
    this.#channels.push(channel);
    return channel.on('error', this.lose);
  }

  /** Heartbeats go on while a queue has no leader, so each request needs a deadline too. */
  withDeadline<Answer>(request: Promise<Answer>): Promise<Answer> {
    return withTimeout(BROKER_TIMEOUT_MS, request);
  }

  readonly lose = (error: Error): void => {
    if (!this.usable) return;
    this.#failure = error;
    // Deferred, since the client goes on using the channel after it emits the error.
    queueMicrotask(() => this.#onLost?.(error));
  };

  throwIfEnded(): void {
    if (!this.usable) throw this.#failure ?? new Error('the connection is closed');
  }

  close(): Promise<void> {
    this.#closing ??= withTimeout(CLOSE_MS, this.#closeGracefully())
      .catch(() => undefined)
      .then(() => this.#destroy.abort());
    return this.#closing;
  }

  /** Channels first, or the connection's close would overtake their acknowledgements. */
  async #closeGracefully(): Promise<void> {
    await Promise.allSettled(this.#channels.map(async (channel) => channel.close()));
    await Promise.allSettled(this.#models.map(async (model) => model.close()));
  }
}
