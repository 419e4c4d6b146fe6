/**
 * An idempotent producer with one request in flight. Messages that arrive meanwhile go into the next. The client
 * advances its sequence number only on a response, so Kafka would drop a concurrent request as a duplicate.
 */
import {
  compatibilityPartitioner,
  type MessageToProduce,
  type ProduceResult,
  type Producer,
} from '@platformatic/kafka';
import { BROKER_TIMEOUT_MS } from '../broker.js';
import type { Clients } from './clients.js';
import { isPermanent } from './failure.js';

/** Under Kafka's default limit for a batch. */
const REQUEST_BYTES = 900_000;
const FRAMING_BYTES = 30;
const METADATA_MAX_AGE_MS = 1000;

export interface Outgoing {
  topic: string;
  value: Buffer;
  /** Chooses the partition that Java's client would. */
  key?: Buffer;
  /** Taken modulo the number of partitions. */
  partition?: number;
  /** For ordered messages: fail if the partition is down, rather than use another partition. */
  pinned?: boolean;
  headers?: Record<string, Buffer>;
}

interface Queued {
  message: MessageToProduce & { partition: number };
  pinned: boolean;
  bytes: number;
  resolve(): void;
  reject(error: unknown): void;
}

export class SerialProducer {
  readonly #producer: Producer;
  /** By topic. A request holds one topic's messages, so that a refusal fails no other topic. */
  readonly #queues = new Map<string, Queued[]>();
  /** By broker id. A dead broker still leads its partitions until the cluster notices. */
  readonly #avoidedUntil = new Map<number, number>();
  #sending = false;
  #sequenceLost = false;

  constructor(clients: Clients) {
    this.#producer = clients.producer();
  }

  send({ topic, value, key, partition, pinned = false, headers = {} }: Outgoing): Promise<void> {
    const pairs = Object.entries(headers).map(([name, bytes]): [Buffer, Buffer] => [Buffer.from(name), bytes]);
    const bytes = [key, value, ...pairs.flat()].reduce((sum, part) => sum + (part?.length ?? 0), FRAMING_BYTES);
    const record = { topic, value, key, headers: new Map(pairs) };
    const message = { ...record, partition: partition ?? compatibilityPartitioner(record, key) };
    return new Promise((resolve, reject) => {
      const queue = this.#queues.get(topic) ?? [];
      queue.push({ message, pinned, bytes, resolve, reject });
      this.#queues.set(topic, queue);
      if (!this.#sending) queueMicrotask(() => this.#drain());
      this.#sending = true;
    });
  }

  async #drain(): Promise<void> {
    for (const [topic, queue] of this.#queues) {
      let bytes = 0;
      const overflow = queue.findIndex((queued) => {
        bytes += queued.bytes;
        return bytes > REQUEST_BYTES;
      });
      const batch = queue.splice(0, overflow < 0 ? queue.length : Math.max(1, overflow));
      this.#queues.delete(topic);
      if (queue.length > 0) this.#queues.set(topic, queue);
      await this.#deliver(topic, batch).catch((error: unknown) => {
        this.#producer.clearMetadata();
        // This has no effect on messages that have already been resolved.
        for (const { reject } of batch) reject(error);
      });
    }
    this.#sending = false;
  }

  async #deliver(topic: string, batch: Queued[]): Promise<void> {
    const { topics } = await this.#producer.metadata({ topics: [topic], metadataMaxAge: METADATA_MAX_AGE_MS });
    const leaders = topics.get(topic)?.partitions.map(({ leader }) => leader) ?? [];
    const assigned = this.#assignPartitions(batch, leaders);
    if (assigned.length === 0) return;
    try {
      await this.#produce(assigned.map(({ message }) => message));
      for (const { resolve } of assigned) resolve();
    } catch (error) {
      const written = new Set((error as { produced?: ProduceResult }).produced?.offsets?.map((each) => each.partition));
      const avoidUntil = isPermanent(error) ? 0 : performance.now() + BROKER_TIMEOUT_MS;
      for (const { message, resolve } of assigned) {
        if (written.has(message.partition)) resolve();
        else this.#avoidedUntil.set(leaders[message.partition] as number, avoidUntil);
      }
      throw error;
    }
  }

  /** Gives each message a partition that has a leader, or else rejects it and leaves it out. */
  #assignPartitions(batch: Queued[], leaders: number[]): Queued[] {
    const now = performance.now();
    const withLeader = [...leaders.keys()].filter((index) => (leaders[index] as number) >= 0);
    const healthy = withLeader.filter((index) => (this.#avoidedUntil.get(leaders[index] as number) ?? 0) < now);
    const usable = healthy.length > 0 ? healthy : withLeader;
    return batch.filter(({ message, pinned, reject }) => {
      const own = message.partition % leaders.length;
      message.partition = pinned || usable.includes(own) ? own : (usable[message.partition % usable.length] ?? own);
      if (withLeader.includes(message.partition)) return true;
      reject(new Error(`partition ${own} of ${message.topic} has no leader`));
      return false;
    });
  }

  async #produce(messages: MessageToProduce[]): Promise<void> {
    // Part of a failed request may have been written, and only a new producer id resets the sequence numbers.
    if (this.#sequenceLost) await this.#producer.initIdempotentProducer({});
    this.#sequenceLost = true;
    // The client's own retry would throw an uncatchable error if the topic now had fewer partitions.
    await this.#producer.send({ messages, repeatOnStaleMetadata: false });
    this.#sequenceLost = false;
  }
}
