/**
 * Keeps a subscription near its window. A quorum queue's prefetch belongs to one consumer and is fixed for its life, so
 * a queue's share is changed by replacing its consumer. What the old one delivered can still be acknowledged.
 *
 * Any queue may be the next with work, so each is offered all the room that there is, and together they can pass the
 * window. A share grows as soon as it is too small, and is cut back only at a review, so a steady flow changes nothing.
 */
import type { Channel, ConsumeMessage } from 'amqplib';
import type { Consumer, Delivery, Subscription } from '../broker.js';
import type { Wire } from './wire.js';

const REVIEW_MS = 250;
/** The field has 16 bits. */
const MAX_PREFETCH = 65_535;

/** One consumer, or with a prefetch of 0 the lack of one. */
interface Share {
  tag?: string;
  prefetch: number;
  unacknowledged: number;
}

interface Queue {
  name: string;
  share: Share;
  /** From this consumer and those before it. */
  unacknowledged: number;
}

export class Inflow implements Subscription {
  readonly #queues: Queue[];
  #window: number;
  #unacknowledged = 0;
  #fitting: Promise<void> | undefined;
  #stirred = false;
  #reviewDue = false;

  constructor(
    private readonly wire: Wire,
    private readonly channel: Channel,
    names: string[],
    private readonly consumer: Consumer,
  ) {
    this.#queues = names.map((name) => ({ name, share: { prefetch: 0, unacknowledged: 0 }, unacknowledged: 0 }));
    this.#window = Math.min(consumer.window, MAX_PREFETCH);
  }

  async start(): Promise<void> {
    const reviewer = setInterval(() => this.#review(), REVIEW_MS).unref();
    this.channel.once('close', () => clearInterval(reviewer));
    this.#stir();
    await this.#fitting;
    this.wire.throwIfEnded();
  }

  setWindow(window: number): void {
    this.#window = Math.min(window, MAX_PREFETCH);
    this.#review();
  }

  #review(): void {
    this.#reviewDue = true;
    this.#stir();
  }

  #stir(): void {
    this.#stirred = true;
    this.#fitting ??= this.#fit().catch(this.wire.lose);
  }

  async #fit(): Promise<void> {
    // Deliveries and acknowledgements come in runs, and one look serves them all.
    await undefined;
    while (this.#stirred && this.wire.usable) {
      const reviewing = this.#reviewDue;
      this.#stirred = this.#reviewDue = false;
      for (const queue of this.#queues) {
        const prefetch = this.#prefetchFor(queue, reviewing);
        if (prefetch !== undefined) await this.#replaceConsumer(queue, prefetch);
      }
    }
    this.#fitting = undefined;
  }

  /** Undefined if its consumer will do as it is. */
  #prefetchFor({ share, unacknowledged }: Queue, reviewing: boolean): number | undefined {
    // A full worker still takes one notice of each task, or a busy task would keep the others from their turns.
    const least = unacknowledged === 0 && this.#window > 0 ? 1 : 0;
    const room = Math.max(least, this.#window - this.#unacknowledged);
    const credit = share.prefetch - share.unacknowledged;
    // With only the room, each new consumer would fall short again as the last one's deliveries were acknowledged.
    if (credit <= 0 && room > 0) return Math.min(this.#window, Math.max(room, 2 * share.prefetch));
    return reviewing && (credit > room || share.prefetch > this.#window) ? room : undefined;
  }

  async #replaceConsumer(queue: Queue, prefetch: number): Promise<void> {
    const { wire, channel } = this;
    if (queue.share.tag) await wire.answer(channel.cancel(queue.share.tag));
    const share: Share = { prefetch, unacknowledged: 0 };
    queue.share = share;
    if (prefetch === 0) return;
    await wire.answer(channel.prefetch(prefetch));
    const consuming = channel.consume(queue.name, (message) => this.#deliver(queue, share, message));
    share.tag = (await wire.answer(consuming)).consumerTag;
  }

  #deliver(queue: Queue, share: Share, message: ConsumeMessage | null): void {
    if (!this.wire.usable) return;
    if (!message) this.wire.lose(new Error(`the queue ${queue.name} was deleted`));
    else if (this.#window === 0) this.channel.nack(message);
    else this.#handOver(queue, share, message);
  }

  #handOver(queue: Queue, share: Share, message: ConsumeMessage): void {
    const count = (change: number): void => {
      share.unacknowledged += change;
      queue.unacknowledged += change;
      this.#unacknowledged += change;
      this.#stir();
    };
    const ack = (): void => {
      if (!this.wire.usable) return;
      this.channel.ack(message);
      count(-1);
    };
    count(1);
    this.consumer.receive({
      body: message.content,
      ...labelsOf(message),
      redelivered: message.fields.redelivered,
      ack,
    });
  }
}

function labelsOf({ properties }: ConsumeMessage): Pick<Delivery, 'id' | 'replyTo'> {
  const name = intact(properties.replyTo);
  return {
    id: intact(properties.messageId),
    replyTo: name === undefined ? undefined : { name, correlationId: intact(properties.correlationId) },
  };
}

/** The client reads these bytes as UTF-8. If they were not, two ids could meet, and an address outgrow its field. */
function intact(text: string | undefined): string | undefined {
  return text && !text.includes('\ufffd') ? text : undefined;
}
