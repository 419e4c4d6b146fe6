/** Creates the topics that are missing, with as many replicas as the cluster can give, up to three. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Connection, FindCoordinatorKeyTypes } from '@platformatic/kafka';
import { BROKER_TIMEOUT_MS, queueNames } from '../broker.js';
import type { KafkaAddress } from './address.js';
import type { Clients } from './clients.js';
import { explain, hasCode, isRetriable } from './failure.js';
import { groupNames, workTopic } from './names.js';
import { request } from './requests.js';

export const SAFE_REPLICAS = 3;
const CLUSTER_DEFAULT = -1;
const CREATE_MS = BROKER_TIMEOUT_MS - 1000;
const RETRY_MS = 100;
const NOTICE_RETENTION_MS = 86_400_000;
/** Brokers date our records. Kafka refuses one dated an hour ahead and deletes an old one, and replays go by time. */
const LOG_APPEND_TIME = { 'message.timestamp.type': 'LogAppendTime' };

export interface TopicPlan {
  name: string;
  numPartitions: number;
  configs: { name: string; value: string }[];
}

export function planTopics({ partitions }: KafkaAddress, namespace: string, tasks: string[]): TopicPlan[] {
  const { submit, outcomes, dead } = queueNames(namespace);
  const plan = (name: string, numPartitions: number, configs: Record<string, string> = {}): TopicPlan => ({
    name,
    numPartitions,
    configs: Object.entries({ ...LOG_APPEND_TIME, ...configs }).map(([name, value]) => ({ name, value })),
  });
  return [
    ...tasks.map((task) => plan(workTopic(namespace, task), partitions, { 'retention.ms': `${NOTICE_RETENTION_MS}` })),
    // One partition keeps submits in order. Node 20 cannot unpack zstd.
    plan(submit, 1, { 'compression.type': 'uncompressed' }),
    plan(outcomes, partitions),
    plan(dead, 1),
  ];
}

/** Requests only the missing topics, so that a user with no right to create topics can use existing ones. */
export async function createMissing(
  clients: Clients,
  address: KafkaAddress,
  namespace: string,
  plans: TopicPlan[],
): Promise<void> {
  const seed = await clients.connection();
  const { brokers, controllerId, topics } = await request(seed, 'Metadata', null);
  const existing = new Set(topics.map(({ name }) => name));
  const missing = plans.filter(({ name }) => !existing.has(name));
  if (missing.length === 0) return;

  // Brokers that are down are not listed, but their replicas are. Two hosts in a URL may be two ways to one broker.
  const holders = topics.flatMap(({ partitions }) => partitions.flatMap(({ replicaNodes }) => replicaNodes));
  const listed = address.brokers.length > 2 ? address.brokers.length : 0;
  const size = Math.max(new Set([...brokers.map(({ nodeId }) => nodeId), ...holders]).size, listed);
  async function createThrough(connection: Connection): Promise<void> {
    const replicas = address.replicas ?? (await chooseReplicas(connection, missing, size, namespace));
    await create(connection, missing, replicas, false);
  }
  // Under ZooKeeper only the controller takes this. Under KRaft any broker does, and the one that is named may be down.
  await createThrough(seed).catch(async (error: unknown) => {
    const controller = brokers.find(({ nodeId }) => nodeId === controllerId);
    if (!controller || !hasCode(error, 'NOT_CONTROLLER')) throw error;
    await createThrough(await clients.connection(controller));
  });
}

/**
 * Only the controller knows where it can put replicas: under KRaft, that includes brokers that are down. So this tries
 * replica counts in `validateOnly` requests, which create nothing.
 */
async function chooseReplicas(
  connection: Connection,
  plans: TopicPlan[],
  size: number,
  namespace: string,
): Promise<number> {
  let violation: unknown;
  const dryRun = (replicas: number): Promise<number | undefined> =>
    create(connection, plans, replicas, true).catch((error: unknown) => {
      if (hasCode(error, 'POLICY_VIOLATION')) violation = error;
      if (hasCode(error, 'INVALID_REPLICATION_FACTOR', 'POLICY_VIOLATION', 'TOPIC_ALREADY_EXISTS')) return undefined;
      throw error;
    });
  const byDefault = await dryRun(CLUSTER_DEFAULT);
  if (byDefault !== undefined && byDefault >= SAFE_REPLICAS) return byDefault;
  if (await dryRun(SAFE_REPLICAS)) return SAFE_REPLICAS;

  await awaitCoordinator(connection, groupNames(namespace).workers);
  for (const replicas of [SAFE_REPLICAS, 2]) if (await dryRun(replicas)) return replicas;
  if (size === 1 && byDefault === 1) return 1;
  if (violation) throw violation;
  throw new Error('too few of its brokers are up to give new topics two replicas; if one will do, add ?replicas=1');
}

/**
 * A cluster that is starting for the first time looks smaller than it is. It has no coordinator for a group until it has
 * the brokers that `offsets.topic.replication.factor` asks for, which is three unless its operator said otherwise.
 */
async function awaitCoordinator(connection: Connection, group: string): Promise<void> {
  for (const deadline = performance.now() + BROKER_TIMEOUT_MS; ; await sleep(RETRY_MS)) {
    try {
      await request(connection, 'FindCoordinator', FindCoordinatorKeyTypes.GROUP, [group]);
      return;
    } catch (error) {
      // A process that only submits does not need access to the group.
      if (hasCode(error, 'GROUP_AUTHORIZATION_FAILED')) return;
      if (!isRetriable(error)) throw error;
      if (performance.now() < deadline) continue;
      throw new Error(`${explain(error).message}, as when fewer brokers are up than offsets.topic.replication.factor`);
    }
  }
}

/** Resolves to the topics' replica count. Another process may be creating the same topics. */
async function create(
  connection: Connection,
  plans: TopicPlan[],
  replicationFactor: number,
  validateOnly: boolean,
): Promise<number> {
  const asked = plans.map((plan) => ({ ...plan, replicationFactor, assignments: [] }));
  const { topics } = await request(connection, 'CreateTopics', asked, CREATE_MS, validateOnly).catch((error) => {
    if (!hasCode(error, 'TOPIC_ALREADY_EXISTS')) throw error;
    return error.response as { topics: { replicationFactor: number }[] };
  });
  // It is -1 for a topic that exists, and for a user who may not read configurations.
  return Math.max(1, replicationFactor, ...topics.map((topic) => topic.replicationFactor));
}
