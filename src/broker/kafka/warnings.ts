/** Warnings for the operator about our topics. */
import type { Cluster } from './cluster.js';
import { byTopic } from './partitions.js';
import { SAFE_REPLICAS } from './topics.js';

type Layout = Pick<Cluster, 'partitions' | 'brokers'>;

/** `asked` is the URL's `replicas`. */
export function fewReplicas({ partitions, brokers }: Layout, asked: number | undefined): string | undefined {
  const size = new Set([...brokers.keys(), ...partitions.flatMap(({ replicas }) => replicas)]).size;
  const wanted = asked ?? Math.min(SAFE_REPLICAS, size);
  const lacking = new Map(
    partitions
      .filter(({ replicas }) => replicas.length < wanted)
      .map(({ topic, replicas }) => [topic, replicas.length]),
  );
  if (lacking.size === 0) return undefined;
  const topics = [...lacking].map(([topic, count]) => `${topic} (${count})`).join(', ');
  const fix = `Add replicas with kafka-reassign-partitions.sh, or accept them with ?replicas=${Math.min(...lacking.values())}.`;
  return `These Kafka topics have fewer than ${wanted} replicas, so a lost broker can stall them or lose messages: ${topics}. ${fix}`;
}

export function noLeader({ partitions, brokers }: Layout): string | undefined {
  const leaderless = byTopic(partitions.filter(({ leader }) => !brokers.has(leader)));
  if (leaderless.size === 0) return undefined;
  const topics = [...leaderless].map(([topic, indexes]) => `${topic} (${indexes.join(', ')})`).join(', ');
  return `These Kafka partitions have no leader, and wait until a broker with a replica is back: ${topics}. The others go on.`;
}
