/**
 * Keeps a subscription near its window. On a quorum queue a consumer's prefetch is fixed, so a queue's prefetch is
 * changed by replacing its consumer. What the old consumer delivered can still be acknowledged.
 *
 * Any queue may be the next with work, so each is offered all the free room, and together they can exceed the window. A
 * prefetch grows as soon as it is too small, but shrinks only at a periodic review, so a steady flow changes nothing.
 */
import type { Channel, ConsumeMessage } from 'amqplib';
import type { Consumer, Delivery, Subscription } from '../broker.js';
import type { Sockets } from './sockets.js';

const REVIEW_MS = 250;
/** The field has 16 bits. */
const MAX_PREFETCH = 65_535;

/** A prefetch of 0 means that the queue has no consumer. */
interface QueueConsumer {
  tag?: string;
  prefetch: number;
  unacknowledged: number;
}

interface Queue {
  name: string;
  current: QueueConsumer;
  /** From the current consumer and those that it replaced. */
  unacknowledged: number;
}

export class RabbitSubscription implements Subscription {
  readonly #queues: Queue[];
  #window: number;
  #unacknowledged = 0;
  #resizing: Promise<void> | undefined;
  #resizeDue = false;
  #reviewDue = false;

  constructor(
    private readonly sockets: Sockets,
    private readonly channel: Channel,
    names: string[],
    private readonly consumer: Consumer,
  ) {
    this.#queues = names.map((name) => ({ name, current: { prefetch: 0, unacknowledged: 0 }, unacknowledged: 0 }));
    this.#window = Math.min(consumer.window, MAX_PREFETCH);
  }

  async start(): Promise<void> {
    const reviewer = setInterval(() => this.#review(), REVIEW_MS).unref();
    this.channel.once('close', () => clearInterval(reviewer));
    this.#requestResize();
    await this.#resizing;
    this.sockets.throwIfEnded();
  }

  setWindow(window: number): void {
    this.#window = Math.min(window, MAX_PREFETCH);
    this.#review();
  }

  #review(): void {
    this.#reviewDue = true;
    this.#requestResize();
  }

  #requestResize(): void {
    this.#resizeDue = true;
    this.#resizing ??= this.#resize().catch(this.sockets.lose);
  }

  async #resize(): Promise<void> {
    // Deliveries and acknowledgements come in bursts, and one pass covers a whole burst.
    await undefined;
    while (this.#resizeDue && this.sockets.usable) {
      const reviewing = this.#reviewDue;
      this.#resizeDue = this.#reviewDue = false;
      for (const queue of this.#queues) {
        const prefetch = this.#prefetchFor(queue, reviewing);
        if (prefetch !== undefined) await this.#replaceConsumer(queue, prefetch);
      }
    }
    this.#resizing = undefined;
  }

  /** Undefined if the queue's consumer need not be replaced. */
  #prefetchFor({ current, unacknowledged }: Queue, reviewing: boolean): number | undefined {
    // A full worker still takes one notice of each task, or a busy task would keep the others from their turns.
    const least = unacknowledged === 0 && this.#window > 0 ? 1 : 0;
    const room = Math.max(least, this.#window - this.#unacknowledged);
    const credit = current.prefetch - current.unacknowledged;
    // Doubles, since a prefetch of only `room` would be too small again once the old deliveries were acknowledged.
    if (credit <= 0 && room > 0) return Math.min(this.#window, Math.max(room, 2 * current.prefetch));
    return reviewing && (credit > room || current.prefetch > this.#window) ? room : undefined;
  }

  async #replaceConsumer(queue: Queue, prefetch: number): Promise<void> {
    const { sockets, channel } = this;
    if (queue.current.tag) await sockets.withDeadline(channel.cancel(queue.current.tag));
    const current: QueueConsumer = { prefetch, unacknowledged: 0 };
    queue.current = current;
    if (prefetch === 0) return;
    await sockets.withDeadline(channel.prefetch(prefetch));
    const consuming = channel.consume(queue.name, (message) => this.#deliver(queue, current, message));
    current.tag = (await sockets.withDeadline(consuming)).consumerTag;
  }

  #deliver(queue: Queue, current: QueueConsumer, message: ConsumeMessage | null): void {
    if (!this.sockets.usable) return;
    if (!message) this.sockets.lose(new Error(`the queue ${queue.name} was deleted`));
    else if (this.#window === 0) this.channel.nack(message);
    else this.#handOver(queue, current, message);
  }

  #handOver(queue: Queue, current: QueueConsumer, message: ConsumeMessage): void {
    const count = (change: number): void => {
      current.unacknowledged += change;
      queue.unacknowledged += change;
      this.#unacknowledged += change;
      this.#requestResize();
    };
    const ack = (): void => {
      if (!this.sockets.usable) return;
      this.channel.ack(message);
      count(-1);
    };
    count(1);
    this.consumer.receive({
      body: message.content,
      ...idsOf(message),
      redelivered: message.fields.redelivered,
      ack,
    });
  }
}

function idsOf({ properties }: ConsumeMessage): Pick<Delivery, 'id' | 'replyTo'> {
  const name = validText(properties.replyTo);
  return {
    id: validText(properties.messageId),
    replyTo: name === undefined ? undefined : { name, correlationId: validText(properties.correlationId) },
  };
}

/** The client decodes these fields as UTF-8. With invalid bytes, two ids could collide, or an address grow too long. */
function validText(text: string | undefined): string | undefined {
  return text && !text.includes('\ufffd') ? text : undefined;
}
