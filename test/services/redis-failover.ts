/** Throwaway Redis servers that fail over by themselves: under Sentinels, or in a Cluster. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Defer, freePorts } from './program.js';
import { type RedisServer, startRedis } from './redis.js';

/** A primary that is silent for this long is replaced. */
export const DOWN_AFTER_MS = 2000;
/** The slot of the default namespace. */
export const SLOT = 14474;

/** Resolves when the server's answer to the command matches. */
export async function untilShown(server: RedisServer, command: string[], pattern: RegExp) {
  for (const giveUpAt = performance.now() + 120_000; ; await sleep(50)) {
    const answer = String(await server.call(command).catch((error) => error));
    if (pattern.test(answer)) return;
    if (performance.now() > giveUpAt) throw new Error(`${command.join(' ')} never showed ${pattern}:\n${answer}`);
  }
}

/** A sentinel's configuration. */
export const watching = ({ port }: RedisServer, quorum = 1) => [
  `sentinel monitor main 127.0.0.1 ${port} ${quorum}`,
  `sentinel down-after-milliseconds main ${DOWN_AFTER_MS}`,
  'sentinel failover-timeout main 3000',
];

/** Starts a primary, which is the first of `nodes`, two replicas, and `count` sentinels that know them all. */
export async function startSentinels(defer: Defer, count: number, config: string[] = []) {
  const primary = await startRedis(defer, { config });
  const replica = () => startRedis(defer, { config: [...config, `replicaof 127.0.0.1 ${primary.port}`] });
  const nodes = [primary, await replica(), await replica()];
  await untilShown(primary, ['INFO', 'replication'], /(state=online.*){2}/s);
  const sentinels: RedisServer[] = [];
  while (sentinels.length < count)
    sentinels.push(await startRedis(defer, { sentinel: true, config: watching(primary, Math.floor(count / 2) + 1) }));
  for (const sentinel of sentinels) {
    await untilShown(sentinel, ['SENTINEL', 'REPLICAS', 'main'], /(master-link-status,ok.*){2}/);
    await untilShown(sentinel, ['SENTINEL', 'MASTER', 'main'], new RegExp(`num-other-sentinels,${count - 1}`));
  }
  return { nodes, sentinels, url: `redis+sentinel://${hostsOf(sentinels)}/main` };
}

/**
 * Starts three shards with these numbers of replicas, and returns each one's nodes, primary first. The first shard has
 * `SLOT`. It is the lowest slot of the first two shards, so `redis-cli --cluster reshard` moves it before any other.
 */
export async function startCluster(defer: Defer, replicas: [number, number, number], config: string[] = []) {
  const slots = [
    [SLOT, SLOT + 1],
    [SLOT + 2, 16_383],
    [0, SLOT - 1],
  ];
  const nodes: RedisServer[] = [];
  async function startNode() {
    const [bus] = await freePorts(1);
    const clustered = ['cluster-enabled yes', `cluster-port ${bus}`, `cluster-node-timeout ${DOWN_AFTER_MS}`];
    const node = await startRedis(defer, { config: [...clustered, 'cluster-allow-replica-migration no', ...config] });
    await node.call(['CLUSTER', 'SET-CONFIG-EPOCH', String(nodes.length + 1)]);
    for (const met of nodes) await met.call(['CLUSTER', 'MEET', '127.0.0.1', String(node.port), String(bus)]);
    nodes.push(node);
    return node;
  }

  const shards: RedisServer[][] = [];
  for (const [at, count] of replicas.entries()) {
    const shard = [await startNode()];
    await shard[0].call(['CLUSTER', 'ADDSLOTSRANGE', ...slots[at].map(String)]);
    while (shard.length <= count) shard.push(await startNode());
    shards.push(shard);
  }
  for (const [primary, ...others] of shards) {
    const id = String(await primary.call(['CLUSTER', 'MYID']));
    for (const replica of others) await untilShown(replica, ['CLUSTER', 'REPLICATE', id], /^OK$/);
    await untilShown(primary, ['INFO', 'replication'], new RegExp(`(state=online.*){${others.length}}`, 's'));
  }
  const known = new RegExp(`(slave .*){${nodes.length - shards.length}}`, 's');
  for (const node of nodes) {
    await untilShown(node, ['CLUSTER', 'INFO'], /cluster_state:ok/);
    await untilShown(node, ['CLUSTER', 'NODES'], known);
  }
  return shards;
}

export const hostsOf = (servers: { port: number }[]) => servers.map(({ port }) => `127.0.0.1:${port}`).join();

/** Keeps a replica from its primary, while everyone else can reach it. Resolves to a function that lets it back. */
export async function disconnect(replica: RedisServer) {
  await replica.call(['CONFIG', 'SET', 'masteruser', 'nobody', 'masterauth', 'wrong']);
  await replica.call(['CLIENT', 'KILL', 'TYPE', 'master']);
  return async () => {
    await replica.call(['CONFIG', 'SET', 'masteruser', '', 'masterauth', '']);
    // A sentinel may have had it save the wrong login.
    await replica.call(['CONFIG', 'REWRITE']);
  };
}
