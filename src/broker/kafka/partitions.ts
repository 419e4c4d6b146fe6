import { type Connection, FetchIsolationLevels } from '@platformatic/kafka';
import { request } from './requests.js';

export interface Partition {
  topic: string;
  /** Changes when the topic is deleted and recreated. */
  topicId: string;
  index: number;
  /** The id of a broker, or -1. */
  leader: number;
  /** The ids of the brokers that should each have a copy. */
  replicas: number[];
}

export type OffsetOf = (partition: Partition) => bigint;

/** Each partition's first offset at or after a time, or -1. `LATEST` stops before any open transaction. */
export async function offsetsAt(leader: Connection, partitions: Partition[], timestamp: bigint): Promise<OffsetOf> {
  const asked = [...byTopic(partitions)].map(([name, indexes]) => ({
    name,
    partitions: indexes.map((partitionIndex) => ({ partitionIndex, currentLeaderEpoch: -1, timestamp })),
  }));
  const { topics } = await request(leader, 'ListOffsets', -1, FetchIsolationLevels.READ_COMMITTED, asked);
  const offsets = new Map(
    topics.flatMap(({ name, partitions }) => partitions.map((each) => [`${name} ${each.partitionIndex}`, each.offset])),
  );
  return ({ topic, index }) => offsets.get(`${topic} ${index}`) ?? -1n;
}

/** The partitions' indexes, by topic. */
export function byTopic(partitions: Partition[]): Map<string, number[]> {
  const topics = new Map<string, number[]>();
  for (const { topic, index } of partitions) topics.set(topic, [...(topics.get(topic) ?? []), index]);
  return topics;
}
