/**
 * Buffers records from the partitions that the group assigns, and delivers from each in turn while the window has room.
 * A slow record delays only the commit. Delivery goes on through a rebalance, since the store ignores repeats.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Broker, type Connection, type ConnectionPool, ListOffsetTimestamps } from '@platformatic/kafka';
import type { Consumer, Subscription } from '../broker.js';
import { hostAndPort } from '../server-url.js';
import type { Cluster } from './cluster.js';
import { explain, isRetriable, isUnreachable } from './failure.js';
import type { Group } from './group.js';
import { OffsetTracker } from './offset-tracker.js';
import { offsetsAt, type Partition } from './partitions.js';
import { type Fetched, fetchRecords, type KafkaRecord } from './records.js';

const COMMIT_MS = 200;
const FETCH_AGAIN_MS = 500;
/** A partition is not fetched while this much of it is buffered. */
const BUFFER_BYTES = 256_000;
const RECORD_OVERHEAD_BYTES = 100;

/** The state of one assigned partition. */
interface Reader {
  partition: Partition;
  /** Whether its starting offset has been checked against the range that the leader has. */
  started: boolean;
  offsets: OffsetTracker;
  committed: bigint;
  /** Fetched and not yet delivered, newest first. */
  buffered: KafkaRecord[];
  bufferedBytes: number;
}

const sizeOf = ({ key, value, headers }: KafkaRecord): number =>
  [key, value, ...headers.values()].reduce((sum, bytes) => sum + (bytes?.length ?? 0), RECORD_OVERHEAD_BYTES);

/** Each starts at the group's commit or, if that offset is out of range, at the oldest retained record. */
async function startReaders(leader: Connection, readers: Reader[]): Promise<void> {
  const partitions = readers.map(({ partition }) => partition);
  const first = await offsetsAt(leader, partitions, ListOffsetTimestamps.EARLIEST);
  const end = await offsetsAt(leader, partitions, ListOffsetTimestamps.LATEST);
  for (const reader of readers.filter(({ started }) => !started)) {
    const { partition, committed } = reader;
    if (committed < first(partition) || committed > end(partition)) reader.committed = first(partition);
    reader.offsets = new OffsetTracker(reader.committed);
    reader.started = true;
  }
}

export class KafkaSubscription implements Subscription {
  readonly #readers = new Map<Partition, Reader>();
  /** The readers with buffered records, in the order of their turns. */
  readonly #ready = new Set<Reader>();
  readonly #fetchingFrom = new Set<number>();
  /** Not the shared pool, since a long poll blocks its connection. */
  readonly #pool: ConnectionPool;
  #assigned: Partition[] = [];
  #window: number;
  #unacknowledged = 0;
  #deliveryDue = false;
  #closed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly group: Group,
    private readonly consumer: Consumer,
    private readonly events: { onWarning(message: string): void; onFailure(error: unknown): void },
  ) {
    this.#pool = cluster.clients.pool();
    this.#window = consumer.window;
  }

  /** Does not await the join, which can last until a dead member's session expires. */
  start(): void {
    const { onFailure } = this.events;
    this.group.join((partitions) => this.#assign(partitions).catch(onFailure), onFailure);
    this.cluster.on('refreshed', () => this.#fetch());
    this.#keepCommitting().catch(onFailure);
  }

  setWindow(window: number): void {
    this.#window = window;
    this.#deliverSoon();
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#commit().finally(() => this.group.leave());
  }

  async #assign(partitions: Partition[]): Promise<void> {
    this.#assigned = partitions;
    const ours = new Set(partitions);
    for (const [partition, reader] of this.#readers) {
      if (ours.has(partition)) continue;
      this.#readers.delete(partition);
      this.#ready.delete(reader);
    }
    const added = partitions.filter((partition) => !this.#readers.has(partition));
    const positions = added.length > 0 ? await this.group.commitsOf(added) : [];
    if (this.#assigned !== partitions) return;
    for (const { partition, next } of positions) {
      this.#readers.set(partition, {
        partition,
        started: false,
        offsets: new OffsetTracker(next),
        committed: next,
        buffered: [],
        bufferedBytes: 0,
      });
    }
    this.#fetch();
  }

  /** Each leader is asked on its own, so one that is down holds up only its partitions. */
  #fetch(): void {
    const withRoom = [...this.#readers.values()].filter(({ bufferedBytes }) => bufferedBytes < BUFFER_BYTES);
    for (const [node, broker] of this.cluster.brokers) {
      if (this.#closed || this.#fetchingFrom.has(node)) continue;
      const readers = withRoom.filter(({ partition }) => partition.leader === node);
      if (readers.length === 0) continue;
      this.#fetchingFrom.add(node);
      this.#fetchFrom(broker, readers)
        .catch((error: unknown) => this.#pauseAfter(broker, error))
        .then(() => {
          this.#fetchingFrom.delete(node);
          this.#deliverSoon();
          this.#fetch();
        }, this.events.onFailure);
    }
  }

  async #fetchFrom(broker: Broker, readers: Reader[]): Promise<void> {
    const leader = await this.#pool.get(broker);
    const unstarted = readers.filter(({ started }) => !started);
    if (unstarted.length > 0) await startReaders(leader, unstarted);
    const positions = readers.map(({ partition, offsets }) => ({ partition, next: offsets.next }));
    const answers = await fetchRecords(leader, positions);
    for (const [index, reader] of readers.entries()) {
      // If its leader changed meanwhile, the new one may have answered first.
      if (reader.offsets.next === positions[index]?.next) this.#buffer(reader, answers[index] as Fetched);
    }
  }

  /** A leader that has died or stepped down is soon replaced. */
  async #pauseAfter(broker: Broker, error: unknown): Promise<void> {
    if (!isUnreachable(error) && !isRetriable(error)) throw error;
    await sleep(FETCH_AGAIN_MS, undefined, { ref: false });
    if (this.#closed || isRetriable(error)) return;
    const { message } = explain(error);
    this.events.onWarning(
      `Cannot read from the Kafka broker ${hostAndPort(broker)} (${message}). Its partitions wait.`,
    );
  }

  #buffer(reader: Reader, { records, next }: Fetched): void {
    if (this.#readers.get(reader.partition) !== reader) return;
    const offsets = records.map(({ offset }) => offset);
    reader.offsets.fetched(offsets, next);
    if (records.length === 0) return;
    reader.buffered = records.reverse().concat(reader.buffered);
    for (const record of records) reader.bufferedBytes += sizeOf(record);
    this.#ready.add(reader);
  }

  /** Deferred, since the caller of `ack` does not expect `receive` to be called inside it. */
  #deliverSoon(): void {
    if (this.#deliveryDue) return;
    this.#deliveryDue = true;
    queueMicrotask(() => {
      this.#deliveryDue = false;
      // A reader that is added back is visited again by this same loop.
      for (const reader of this.#ready) {
        if (this.#closed || this.#unacknowledged >= this.#window) break;
        this.#ready.delete(reader);
        this.#deliver(reader, reader.buffered.pop() as KafkaRecord);
        if (reader.buffered.length > 0) this.#ready.add(reader);
      }
    });
  }

  #deliver(reader: Reader, record: KafkaRecord): void {
    const wasFull = reader.bufferedBytes >= BUFFER_BYTES;
    reader.bufferedBytes -= sizeOf(record);
    if (wasFull && reader.bufferedBytes < BUFFER_BYTES) this.#fetch();
    this.#unacknowledged++;
    const { offset, value, headers } = record;
    // Latin-1 preserves any bytes, and some clients' correlation ids are not text.
    const [name, correlationId] = ['replyTo', 'correlationId'].map((header) => headers.get(header)?.toString('latin1'));
    this.consumer.receive({
      body: value,
      id: `${reader.partition.topicId} ${reader.partition.index} ${offset}`,
      replyTo: name ? { name, correlationId } : undefined,
      ack: () => {
        reader.offsets.finished(offset);
        this.#unacknowledged--;
        this.#deliverSoon();
      },
    });
  }

  async #keepCommitting(): Promise<void> {
    while (!this.#closed) {
      await this.#commit();
      await sleep(COMMIT_MS, undefined, { ref: false });
    }
  }

  async #commit(): Promise<void> {
    const due = [...this.#readers.values()]
      .map((reader) => ({ reader, partition: reader.partition, next: reader.offsets.committable }))
      .filter(({ reader, next }) => next > reader.committed);
    if (due.length > 0 && (await this.group.commit(due))) for (const { reader, next } of due) reader.committed = next;
  }
}
