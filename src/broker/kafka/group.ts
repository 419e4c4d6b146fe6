/** One membership of a consumer group, and the group's offsets. */
import type { Connection, Consumer } from '@platformatic/kafka';
import { BROKER_TIMEOUT_MS } from '../broker.js';
import { assignRoundRobin } from './assign.js';
import type { Cluster } from './cluster.js';
import { hasCode } from './failure.js';
import { byTopic, type Partition } from './partitions.js';
import type { Position } from './records.js';
import { request } from './requests.js';

/** How long the partitions of a killed process go unread. */
const SESSION_MS = 10_000;
/** A member learns of a rebalance only from a heartbeat. */
const HEARTBEAT_MS = 500;

export class Group {
  readonly #member: Consumer;

  constructor(
    private readonly cluster: Cluster,
    private readonly id: string,
    topics: string[],
  ) {
    this.#member = cluster.clients.consumer({
      groupId: id,
      protocols: [{ name: 'roundrobin', version: 0 }],
      partitionAssigner: assignRoundRobin,
      sessionTimeout: SESSION_MS,
      rebalanceTimeout: SESSION_MS,
      heartbeatInterval: HEARTBEAT_MS,
      // A join is answered only when the rebalance is over.
      requestTimeout: SESSION_MS + BROKER_TIMEOUT_MS,
      // A new cluster creates its offsets topic when it is first asked for a coordinator, which takes a while.
      retries: 50,
    });
    this.#member.topics.trackAll(...topics);
  }

  /** `onAssigned` is called after every rebalance. */
  join(onAssigned: (partitions: Partition[]) => void, onFailure: (error: unknown) => void): void {
    this.#member.on('consumer:group:join', ({ assignments = [] }) => {
      const ours = new Map(assignments.map(({ topic, partitions }) => [topic, new Set(partitions)]));
      onAssigned(this.cluster.partitions.filter(({ topic, index }) => ours.get(topic)?.has(index)));
    });
    this.#member.on('consumer:heartbeat:error', ({ error }) => onFailure(error));
    this.#member.on('error', onFailure);
    // The group's leader also assigns topics that it does not read, so its metadata for those may be stale.
    this.#member.on('consumer:group:rebalance', () => this.#member.clearMetadata());
    this.#member.joinGroup({}).catch(onFailure);
  }

  leave(): Promise<void> {
    return new Promise((resolve) => this.#member.leaveGroup(false, () => resolve()));
  }

  /** The group's committed offset for each partition, or -1. */
  async commitsOf(partitions: Partition[]): Promise<Position[]> {
    const topics = [...byTopic(partitions)].map(([name, partitionIndexes]) => ({ name, partitionIndexes }));
    const asked = [{ groupId: this.id, memberId: null, memberEpoch: -1, topics }];
    const { groups } = await request(await this.#coordinator(), 'OffsetFetch', asked, false);
    const commits = new Map(
      groups[0]?.topics.flatMap(({ name, partitions }) =>
        partitions.map((each) => [`${name} ${each.partitionIndex}`, each]),
      ),
    );
    return partitions.map((partition) => {
      const { committedOffset = -1n, metadata } = commits.get(`${partition.topic} ${partition.index}`) ?? {};
      // Kafka commits by topic name, so a late commit for a deleted topic would skip the start of a recreated one.
      const stale = metadata && metadata !== partition.topicId;
      return { partition, next: stale ? -1n : committedOffset };
    });
  }

  /** Resolves to false during a rebalance. The heartbeat then rejoins the group. */
  async commit(positions: Position[]): Promise<boolean> {
    const topics = positions.map(({ partition: { topic, topicId, index }, next }) => ({
      name: topic,
      partitions: [
        { partitionIndex: index, committedOffset: next, committedLeaderEpoch: -1, committedMetadata: topicId },
      ],
    }));
    const connection = await this.#coordinator();
    const { generationId, memberId } = this.#member;
    try {
      await request(connection, 'OffsetCommit', this.id, generationId, memberId ?? '', null, topics);
      return true;
    } catch (error) {
      if (hasCode(error, 'REBALANCE_IN_PROGRESS', 'ILLEGAL_GENERATION', 'UNKNOWN_MEMBER_ID')) return false;
      throw error;
    }
  }

  async #coordinator(): Promise<Connection> {
    return this.cluster.connectionTo(await this.#member.findGroupCoordinator());
  }
}
