/** Reads the topic of submits outside any consumer group, so that no committed offset moves. */
import { ListOffsetTimestamps } from '@platformatic/kafka';
import { SetupError } from '../../protocol/errors.js';
import { queueNames, type ReplayRequest, type ReplayStart, type RetainedSubmit } from '../broker.js';
import { parseAddress } from './address.js';
import { Clients } from './clients.js';
import { Cluster } from './cluster.js';
import { isUnknownTopic } from './failure.js';
import { type OffsetOf, offsetsAt, type Partition } from './partitions.js';
import { SerialProducer } from './producer.js';
import { type Fetched, fetchRecords, type KafkaRecord } from './records.js';

/** Marks a replayed copy. Replays skip copies, or each replay would send twice as many as the last. */
const COPY_HEADER = 'replayOf';

export async function* replay({ url, namespace, from, run }: ReplayRequest): AsyncGenerator<RetainedSubmit[]> {
  const clients = await Clients.open(parseAddress(url)).catch((error: Error) => {
    throw asSetupError(error);
  });
  const { submit } = queueNames(namespace);
  try {
    const cluster = new Cluster(clients, [submit]);
    await cluster.load();
    const end = await allOffsetsAt(cluster, ListOffsetTimestamps.LATEST);
    const start = await startOf(cluster, from, end);
    const producer = new SerialProducer(clients);
    for (const partition of cluster.partitions) {
      const leader = await cluster.connectionTo(partition.leader);
      for (let next = start(partition); next < end(partition); ) {
        const [fetched] = (await fetchRecords(leader, [{ partition, next }])) as [Fetched];
        const records = fetched.records.filter(
          ({ offset, headers }) => offset < end(partition) && !headers.has(COPY_HEADER),
        );
        if (run) await Promise.all(records.map((record) => sendCopy(producer, partition, record)));
        yield records.map(({ offset, time, value }) => ({
          partition: partition.index,
          offset: Number(offset),
          time: new Date(Number(time)),
          body: value,
        }));
        next = fetched.next;
      }
    }
  } catch (error) {
    if (isUnknownTopic(error)) throw new SetupError(`Kafka has no topic ${submit}. Check --namespace.`);
    throw asSetupError(clients.closeAndExplain(error));
  } finally {
    clients.close();
  }
}

/** A replay is not retried, so any failure ends the command. */
function asSetupError(cause: Error): SetupError {
  return cause instanceof SetupError ? cause : new SetupError(`Cannot use Kafka (${cause.message}). Check --broker.`);
}

/** Fails if a partition has no leader, since a replay that skipped it would look complete. */
async function allOffsetsAt(cluster: Cluster, timestamp: bigint): Promise<OffsetOf> {
  const lost = cluster.partitions.find(({ leader }) => !cluster.brokers.has(leader));
  if (lost)
    throw new SetupError(`Partition ${lost.index} of ${lost.topic} has no leader. Bring back its broker first.`);
  const answers = new Map<number, OffsetOf>();
  for (const [node, partitions] of cluster.byLeader(cluster.partitions)) {
    answers.set(node, await offsetsAt(await cluster.connectionTo(node), partitions, timestamp));
  }
  return (partition) => (answers.get(partition.leader) as OffsetOf)(partition);
}

async function startOf(cluster: Cluster, from: ReplayStart, end: OffsetOf): Promise<OffsetOf> {
  if ('time' in from) {
    // Kafka gives negative times other meanings.
    const first = await allOffsetsAt(cluster, BigInt(Math.max(0, from.time)));
    return (partition) => (first(partition) < 0n ? end(partition) : first(partition));
  }
  const offset = BigInt(from.offset);
  const next = Math.max(...cluster.partitions.map((partition) => Number(end(partition))));
  if (from.offset > next) {
    throw new SetupError(`There is no offset ${offset}: the next submit will have ${next}. Give --from a lower one.`);
  }
  const oldest = await allOffsetsAt(cluster, ListOffsetTimestamps.EARLIEST);
  return (partition) => (offset < oldest(partition) ? oldest(partition) : offset);
}

function sendCopy(producer: SerialProducer, { topic, index }: Partition, record: KafkaRecord): Promise<void> {
  const headers = { ...Object.fromEntries(record.headers), [COPY_HEADER]: Buffer.from(`${record.offset}`) };
  return producer.send({ topic, partition: index, pinned: true, key: record.key, value: record.value, headers });
}
