import type { ChannelModel, ConfirmChannel } from 'amqplib';
import type { Message } from '../broker.js';
import type { Sockets } from './sockets.js';
import { routeTo } from './topology.js';

export class Publisher {
  /** The reason for RabbitMQ's resource alarm, while one blocks publishers. */
  #alarm: string | undefined;

  static async open(sockets: Sockets, namespace: string, role: string): Promise<Publisher> {
    const model = await sockets.connectAs(`${namespace} ${role}`);
    return new Publisher(sockets, model, await sockets.track(model.createConfirmChannel()), namespace);
  }

  private constructor(
    private readonly sockets: Sockets,
    model: ChannelModel,
    readonly channel: ConfirmChannel,
    private readonly namespace: string,
  ) {
    model.on('blocked', (reason) => (this.#alarm = reason));
    model.on('unblocked', () => (this.#alarm = undefined));
    channel.on('return', ({ fields }) => sockets.lose(new Error(`no queue is bound for ${fields.routingKey}`)));
  }

  async publish(messages: Message[]): Promise<void> {
    this.#throwIfBlockedOrEnded();
    const confirming = Promise.all(messages.map((message) => this.#send(message)));
    const confirms = await this.sockets.withDeadline(confirming).catch((error: Error) => {
      // A new connection would be blocked as well, and losing this one would stop the consumers that can end the alarm.
      if (this.#alarm === undefined) this.sockets.lose(error);
      this.#throwIfBlockedOrEnded();
      throw error;
    });
    // A message that reached no queue is returned first, and then confirmed.
    this.sockets.throwIfEnded();
    if (confirms.includes(false)) throw new Error('RabbitMQ refused a message. Its queue may be full.');
  }

  #throwIfBlockedOrEnded(): void {
    this.sockets.throwIfEnded();
    if (this.#alarm !== undefined) throw new Error(`RabbitMQ takes no messages while it is ${this.#alarm}.`);
  }

  #send({ to, body }: Message): Promise<boolean> {
    const { exchange, key, options } = routeTo(this.namespace, to);
    return new Promise((resolve) => {
      this.channel.publish(exchange, key, Buffer.from(body), options, (error) => resolve(!error));
    });
  }
}
