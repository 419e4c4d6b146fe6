/**
 * Kafka. The library handles the wire protocol and group membership. A partition that fails is retried, and any other
 * failure ends the whole connection.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Connect, type ConnectOptions, sourceNames } from '../broker.js';
import { parseAddress } from './address.js';
import { Clients } from './clients.js';
import { Cluster } from './cluster.js';
import { explain, isRetriable, isUnknownTopic } from './failure.js';
import { Group } from './group.js';
import { groupNames, workTopic } from './names.js';
import { Publisher } from './publisher.js';
import { KafkaSubscription } from './subscription.js';
import { createMissing, planTopics } from './topics.js';
import { fewReplicas, noLeader } from './warnings.js';

/** For the last commit, and for leaving the groups. */
const CLOSE_MS = 3000;
/** Without it, a failure that comes only after connecting, such as a group's ACL, would repeat ten times a second. */
const FAILURE_PAUSE_MS = 1000;

export const connect: Connect = async (options) => {
  const { namespace, onWarning, onLost } = options;
  const cluster = await openCluster(options);
  const { clients } = cluster;

  let ended = false;
  const lose = (error: unknown): void => {
    if (ended) return;
    ended = true;
    onLost(explain(error));
  };
  const loseSoon = (error: unknown): void => void setTimeout(lose, FAILURE_PAUSE_MS, error).unref();
  cluster.watch().catch(lose);
  const publisher = new Publisher(clients, namespace);
  const subscriptions: KafkaSubscription[] = [];

  return {
    async publish(messages) {
      await Promise.all(messages.map((message) => publisher.publish(message))).catch((error: unknown) => {
        throw explain(error);
      });
    },

    async subscribe(consumer) {
      const { source } = consumer;
      const { workers, gateways } = groupNames(namespace);
      const topics = sourceNames(namespace, source, workTopic);
      const group = new Group(cluster, source.kind === 'work' ? workers : gateways, topics);
      const subscription = new KafkaSubscription(cluster, group, consumer, { onWarning, onFailure: loseSoon });
      subscriptions.push(subscription);
      subscription.start();
      return subscription;
    },

    async close() {
      ended = true;
      const closing = Promise.allSettled(subscriptions.splice(0).map((subscription) => subscription.close()));
      await Promise.race([closing, sleep(CLOSE_MS, undefined, { ref: false })]);
      clients.close();
    },
  };
};

async function openCluster(options: ConnectOptions): Promise<Cluster> {
  const { url, namespace, tasks, onWarning } = options;
  const address = parseAddress(url);
  const plans = planTopics(address, namespace, tasks);
  const clients = await Clients.open(address, options);
  const topics = plans.map(({ name }) => name);
  const cluster = new Cluster(clients, topics);
  try {
    await cluster.load().catch(async (error: unknown) => {
      if (isUnknownTopic(error)) await createMissing(clients, address, namespace, plans);
      else if (!isRetriable(error)) throw error;
    });
    await cluster.waitUntilReady();
  } catch (error) {
    throw clients.closeAndExplain(error);
  }
  const warn = (message: string | undefined): void => void (message && onWarning(message));
  warn(fewReplicas(cluster, address.replicas));
  return cluster.on('refreshed', () => warn(noLeader(cluster)));
}
