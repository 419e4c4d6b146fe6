/** Puts each kind of message on its topic. */
import { randomInt } from 'node:crypto';
import { type Message, queueNames, type ReplyAddress } from '../broker.js';
import type { Clients } from './clients.js';
import { isUnknownTopic } from './failure.js';
import { isTopicName, workTopic } from './names.js';
import { SerialProducer } from './producer.js';

export class Publisher {
  readonly #main: SerialProducer;
  /** A separate producer, so that a caller's reply topic cannot delay notices. */
  readonly #replies: SerialProducer;
  readonly #nextPartitions = new Map<string, number>();

  constructor(
    clients: Clients,
    private readonly namespace: string,
  ) {
    this.#main = new SerialProducer(clients);
    this.#replies = new SerialProducer(clients);
  }

  publish({ to, body }: Message): Promise<void> {
    const { namespace } = this;
    const value = Buffer.from(body);
    switch (to.kind) {
      case 'work':
        return this.#main.send({ topic: workTopic(namespace, to.task), value, partition: this.#roundRobin(to.task) });
      case 'outcomes': {
        const headers = { task: Buffer.from(to.task), status: Buffer.from(to.status) };
        const topic = queueNames(namespace).outcomes;
        return this.#main.send({ topic, value, key: Buffer.from(to.key), pinned: !to.anyOrder, headers });
      }
      case 'dead':
        return this.#main.send({ topic: queueNames(namespace).dead, value });
      case 'reply':
        return this.#reply(to.address, value);
    }
  }

  /** Round robin from a random start, or processes that publish little would all use the first partitions. */
  #roundRobin(task: string): number {
    const next = this.#nextPartitions.get(task) ?? randomInt(2 ** 20);
    this.#nextPartitions.set(task, next + 1);
    return next;
  }

  async #reply({ name, correlationId }: ReplyAddress, value: Buffer): Promise<void> {
    if (!isTopicName(name)) return;
    const headers = correlationId === undefined ? undefined : { correlationId: Buffer.from(correlationId, 'latin1') };
    await this.#replies.send({ topic: name, value, headers }).catch((error: unknown) => {
      if (!isUnknownTopic(error)) throw error;
    });
  }
}
