/** Kafka. The library speaks the protocol and keeps our place in a group; any failure ends the whole connection. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { CreateTopicsOptions } from '@platformatic/kafka';
import type { Connect } from '../broker.js';
import { type KafkaAddress, parseAddress } from './address.js';
import { Clients } from './clients.js';
import { Cluster } from './cluster.js';
import { explain } from './failure.js';
import { Feed } from './feed.js';
import { Group } from './group.js';
import { ownTopics, workTopic } from './names.js';
import { Publisher } from './publisher.js';

/** For the last commit, and for leaving the groups. */
const FAREWELL_MS = 3000;
/** A failure that connecting does not meet, such as a group's ACL, would otherwise come round ten times a second. */
const FEED_FAILURE_PAUSE_MS = 1000;
const NOTICE_RETENTION_MS = 86_400_000;
/** Kafka refuses a record that is dated over an hour ahead, and deletes one that is dated long ago. A replay needs it too. */
const BROKERS_CLOCK = { 'message.timestamp.type': 'LogAppendTime' };

export const connect: Connect = async ({ url, namespace, tasks, onLost }) => {
  const address = parseAddress(url);
  const clients = new Clients(address);
  const cluster = new Cluster(clients);
  await cluster.ensure(planTopics(address, namespace, tasks)).catch((error: unknown) => {
    throw clients.giveUp(error);
  });

  let over = false;
  const lose = (error: unknown): void => {
    if (over) return;
    over = true;
    onLost(explain(error));
  };
  const loseSoon = (error: unknown): void => void setTimeout(lose, FEED_FAILURE_PAUSE_MS, error).unref();
  cluster.watch().catch(lose);
  const publisher = new Publisher(clients, namespace, lose);
  const feeds: Feed[] = [];

  return {
    async publish(messages) {
      await Promise.all(messages.map((message) => publisher.publish(message))).catch((error: unknown) => {
        throw explain(error);
      });
    },

    async subscribe(consumer) {
      const { source } = consumer;
      const group =
        source.kind === 'work'
          ? new Group(
              cluster,
              `${namespace}.workers`,
              source.tasks.map((task) => workTopic(namespace, task)),
            )
          : new Group(cluster, `${namespace}.gateways`, [ownTopics(namespace).submit]);
      const feed = new Feed(clients.pool(), group, consumer, loseSoon);
      feeds.push(feed);
      feed.start();
      return feed;
    },

    async close() {
      over = true;
      const farewells = Promise.allSettled(feeds.splice(0).map((feed) => feed.close()));
      await Promise.race([farewells, sleep(FAREWELL_MS, undefined, { ref: false })]);
      clients.close();
    },
  };
};

function planTopics({ partitions, replicas }: KafkaAddress, namespace: string, tasks: string[]): CreateTopicsOptions[] {
  const { submit, outcomes, dead } = ownTopics(namespace);
  const plan = (topics: string[], count: number, configs: Record<string, string> = {}): CreateTopicsOptions => ({
    topics,
    partitions: count,
    replicas,
    configs: Object.entries({ ...BROKERS_CLOCK, ...configs }).map(([name, value]) => ({ name, value })),
  });
  const work = tasks.map((task) => workTopic(namespace, task));
  return [
    plan(work, partitions, { 'retention.ms': `${NOTICE_RETENTION_MS}` }),
    // One partition keeps submits in order. Node 20 cannot unpack zstd.
    plan([submit], 1, { 'compression.type': 'uncompressed' }),
    plan([outcomes], partitions),
    plan([dead], 1),
  ];
}
