/**
 * Fetches records. The client's own stream cannot pause a single partition, and its fetch filters out only the last of
 * a producer's aborted transactions.
 */
import {
  type Connection,
  FetchIsolationLevels,
  type fetchV17,
  IS_CONTROL,
  IS_TRANSACTIONAL,
  type RecordsBatch,
} from '@platformatic/kafka';
import type { Partition } from './partitions.js';
import { request, versionOf } from './requests.js';

const LONG_POLL_MS = 500;
const PARTITION_BYTES = 1_100_000;
const FETCH_BYTES = 16_000_000;
/** Earlier versions of a fetch know a topic by its name. */
const FIRST_BY_TOPIC_ID = 13;
const LOG_APPEND_TIME = 0b1000;

export interface KafkaRecord {
  offset: bigint;
  time: bigint;
  key?: Buffer;
  value: Buffer;
  headers: Map<string, Buffer>;
}

export interface Position {
  partition: Partition;
  next: bigint;
}

export interface Fetched {
  records: KafkaRecord[];
  /** The next offset to fetch. Transaction markers and aborted records use up offsets too. */
  next: bigint;
}

/** A long poll. It returns one result for each position. */
export async function fetchRecords(leader: Connection, positions: Position[]): Promise<Fetched[]> {
  const namedBy = (await versionOf(leader, 'Fetch')) < FIRST_BY_TOPIC_ID ? 'topic' : 'topicId';
  const topics = positions.map(({ partition, next }) => ({
    topicId: partition[namedBy],
    partitions: [
      {
        partition: partition.index,
        fetchOffset: next,
        partitionMaxBytes: PARTITION_BYTES,
        currentLeaderEpoch: -1,
        lastFetchedEpoch: -1,
      },
    ],
  }));
  const limits = [LONG_POLL_MS, 1, FETCH_BYTES, FetchIsolationLevels.READ_COMMITTED] as const;
  const noSession = [0, -1] as const;
  const { responses } = await request(leader, 'Fetch', ...limits, ...noSession, topics, [], '');
  const answers = new Map(
    responses.flatMap(({ topicId, partitions }) =>
      partitions.map((each) => [`${topicId} ${each.partitionIndex}`, each]),
    ),
  );
  return positions.map(({ partition, next }) => unpack(answers.get(`${partition[namedBy]} ${partition.index}`), next));
}

function unpack(answer: fetchV17.FetchResponsePartition | undefined, from: bigint): Fetched {
  const batches = answer?.records ?? [];
  const aborted = (answer?.abortedTransactions ?? []).toSorted((a, b) => Number(b.firstOffset - a.firstOffset));
  /** The producers whose present transaction will abort. */
  const aborting = new Set<bigint>();
  const kept: RecordsBatch[] = [];
  let next = from;
  for (const batch of batches) {
    next = batch.firstOffset + BigInt(batch.lastOffsetDelta) + 1n;
    for (let last = aborted.at(-1); last && last.firstOffset < next; last = aborted.at(-1)) {
      aborting.add(last.producerId);
      aborted.pop();
    }
    if (batch.attributes & IS_CONTROL) aborting.delete(batch.producerId);
    else if (!(batch.attributes & IS_TRANSACTIONAL && aborting.has(batch.producerId))) kept.push(batch);
  }
  return { records: kept.flatMap(recordsOf).filter(({ offset }) => offset >= from), next };
}

function recordsOf({ records, attributes, firstOffset, firstTimestamp, maxTimestamp }: RecordsBatch): KafkaRecord[] {
  return records.map(({ offsetDelta, timestampDelta, key, value, headers }) => ({
    offset: firstOffset + BigInt(offsetDelta),
    time: attributes & LOG_APPEND_TIME ? maxTimestamp : firstTimestamp + timestampDelta,
    key: key ?? undefined,
    value: value ?? Buffer.alloc(0),
    headers: new Map(headers.flatMap(([name, bytes]) => (bytes ? [[String(name), bytes]] : []))),
  }));
}
