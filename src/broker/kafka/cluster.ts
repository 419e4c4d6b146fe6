/**
 * Our topics, and the brokers that lead their partitions. If the set of partitions changes, the connection ends. If a
 * partition only loses its leader, that partition waits and the others go on.
 */
import { EventEmitter } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { type Broker, type Connection, ListOffsetTimestamps } from '@platformatic/kafka';
import { SetupError } from '../../protocol/errors.js';
import { BROKER_TIMEOUT_MS } from '../broker.js';
import type { Clients } from './clients.js';
import { isRetriable } from './failure.js';
import { offsetsAt, type Partition } from './partitions.js';
import { request } from './requests.js';

const WATCH_MS = 1000;
const RETRY_MS = 100;
const NO_ID = /^[0-]+$/;

const identify = ({ topicId, index }: Partition): string => `${topicId} ${index}`;

export class Cluster extends EventEmitter<{ refreshed: [] }> {
  /** Each stays the same object when its leader changes. */
  partitions: Partition[] = [];
  /** The live brokers, by id. */
  brokers = new Map<number, Broker>();

  constructor(
    readonly clients: Clients,
    private readonly topics: string[],
  ) {
    super();
  }

  /** Rejects unless the topics all exist. */
  async load(): Promise<void> {
    this.partitions = await this.#readMetadata();
  }

  /** Waits until the leaders know of newly created topics. It is enough that one leader can be reached. */
  async waitUntilReady(): Promise<void> {
    const deadline = performance.now() + BROKER_TIMEOUT_MS;
    for (; ; await sleep(RETRY_MS)) {
      const isLate = performance.now() > deadline;
      try {
        await this.load();
      } catch (error) {
        if (isLate || !isRetriable(error)) throw error;
        continue;
      }
      const answers = await Promise.allSettled(
        [...this.byLeader(this.partitions)].map(async ([node, partitions]) =>
          offsetsAt(await this.connectionTo(node), partitions, ListOffsetTimestamps.LATEST),
        ),
      );
      const errors = answers.flatMap((answer) => (answer.status === 'rejected' ? [answer.reason] : []));
      if (!isLate && errors.some(isRetriable)) continue;
      if (errors.length > 0 && errors.length === answers.length) throw errors[0];
      return;
    }
  }

  /** Follows the leaders. Rejects once the partitions change, or the cluster stops answering. */
  async watch(): Promise<void> {
    while (!this.clients.closed) {
      const layout = await this.#readMetadata();
      if (!isDeepStrictEqual(layout.map(identify), this.partitions.map(identify)))
        throw new Error('its topics changed');
      for (const [at, partition] of this.partitions.entries()) Object.assign(partition, layout[at]);
      this.emit('refreshed');
      await sleep(WATCH_MS, undefined, { ref: false });
    }
  }

  /** Partitions with no leader are left out. */
  byLeader(partitions: Partition[]): Map<number, Partition[]> {
    const groups = new Map([...this.brokers.keys()].map((node): [number, Partition[]] => [node, []]));
    for (const partition of partitions) groups.get(partition.leader)?.push(partition);
    return new Map([...groups].filter(([, led]) => led.length > 0));
  }

  async connectionTo(node: number): Promise<Connection> {
    if (!this.brokers.has(node)) await this.#readMetadata();
    const broker = this.brokers.get(node);
    if (!broker) throw new Error(`broker ${node} has left the cluster`);
    return this.clients.connection(broker);
  }

  async #readMetadata(): Promise<Partition[]> {
    const { brokers, topics } = await request(await this.clients.connection(), 'Metadata', this.topics);
    // Fetches, commits and the ids of submits all use the topic id to tell a recreated topic from the old one.
    if (topics.some(({ topicId }) => NO_ID.test(topicId))) {
      throw new SetupError("Kafka's topics have no ids. Raise its inter.broker.protocol.version to 2.8 or later.");
    }
    this.brokers = new Map(brokers.map(({ nodeId, host, port }) => [nodeId, { host, port }]));
    return topics
      .flatMap(({ name, topicId, partitions }) =>
        partitions.map(({ partitionIndex: index, leaderId: leader, replicaNodes: replicas }) => ({
          topic: name as string,
          topicId,
          index,
          leader,
          replicas,
        })),
      )
      .sort((a, b) => a.topic.localeCompare(b.topic) || a.index - b.index);
  }
}
