import type { Message } from '../broker.js';
import type { RabbitAddress } from './address.js';
import { Publisher } from './publisher.js';
import { Sockets } from './sockets.js';

/**
 * Sends replies over a socket of their own, whose loss fails only the replies in flight. Their addresses come from
 * producers, and RabbitMQ 3 closes the connection that sends to a malformed `amq.rabbitmq.reply-to.…`.
 */
export class Replier {
  #current: { sockets: Sockets; publisher: Promise<Publisher> } | undefined;

  constructor(
    private readonly address: RabbitAddress,
    private readonly namespace: string,
  ) {}

  async publish(replies: Message[]): Promise<void> {
    if (replies.length === 0) return;
    if (!this.#current?.sockets.usable) {
      const sockets = new Sockets(this.address);
      sockets.whenLost(() => void sockets.close());
      this.#current = { sockets, publisher: Publisher.open(sockets, this.namespace, 'replier') };
      this.#current.publisher.catch(sockets.lose);
    }
    await (await this.#current.publisher).publish(replies);
  }

  async close(): Promise<void> {
    await this.#current?.sockets.close();
  }
}
