/**
 * Redis that fails over by itself, with two replicas and a plain URL. Clients learn the nodes' own addresses, so no proxy
 * stands between them. A busy machine can cause failovers of its own, so each fault first asks who has which role.
 */
import { execFile } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { parseInfo } from '../../../../src/store/redis/info.js';
import type { RedisServer } from '../../../../test/services/redis.js';
import {
  DOWN_AFTER_MS,
  disconnect,
  hostsOf,
  startCluster,
  startSentinels,
  untilShown,
} from '../../../../test/services/redis-failover.js';
import { within } from '../../../within.mjs';
import { briefly, type FaultKind, type Inject } from '../../fault.js';
import { REPLICATED } from './redis.js';
import type { OpenStore } from './store.js';

const PATIENCE_SECONDS = 180;
/** Longer than the 3 s for which Raincheck waits for any replica that has left. */
const AWAY_MS = 5000;
/** Redis's default. Moving a large key blocks both nodes, which the short timeout would take for their failure. */
const MOVING_TIMEOUT_MS = 15_000;

/** Resolves to a primary and its two replicas, in that order, once all is well with them. */
type Whole = () => Promise<RedisServer[]>;

export const redisWithSentinels: OpenStore = async (defer) => {
  const { nodes, sentinels, url } = await startSentinels(defer, 3, REPLICATED);
  const agreesOn = (primary: RedisServer) => async (sentinel: RedisServer) =>
    new RegExp(`,port,${primary.port},.*,flags,master,`).test(await ask(sentinel, 'SENTINEL MASTER main')) &&
    /(,flags,slave,.*?master-link-status,ok.*){2}/.test(await ask(sentinel, 'SENTINEL REPLICAS main'));
  const whole: Whole = () => settled(nodes, (primary) => every(sentinels, agreesOn(primary)));
  const killSentinel: Inject = async (random, struck) => {
    const sentinel = random.pick(sentinels);
    struck();
    await sentinel.kill();
    await sleep(briefly(random));
    await sentinel.restart();
    await whole();
  };
  return { connect: async () => ({ url }), faults: [...failovers(whole), ['sentinel killed', 0.5, killSentinel]] };
};

export const redisCluster: OpenStore = async (defer) => {
  const shards = await startCluster(defer, [2, 2, 0], REPLICATED);
  const nodes = shards.flat();
  let [owner, other] = shards;
  const seesNoFailure = async (node: RedisServer): Promise<boolean> => {
    const [state, known] = [await ask(node, 'CLUSTER INFO'), await ask(node, 'CLUSTER NODES')];
    return state.includes('cluster_state:ok') && !known.includes('fail') && known.match(/slave /g)?.length === 4;
  };
  const whole = (shard = owner) => settled(shard, () => every(nodes, seesNoFailure));
  const setTimeouts = (ms: number) =>
    Promise.all(nodes.map((node) => node.call(['CONFIG', 'SET', 'cluster-node-timeout', String(ms)])));

  const moveSlot: Inject = async (_random, struck) => {
    await setTimeouts(MOVING_TIMEOUT_MS);
    const [[from], [to]] = [await whole(owner), await whole(other)];
    const ends = ['--cluster-from', await ask(from, 'CLUSTER MYID'), '--cluster-to', await ask(to, 'CLUSTER MYID')];
    const reshard = ['--cluster', 'reshard', hostsOf([from]), ...ends, '--cluster-slots', '1', '--cluster-yes'];
    struck();
    await promisify(execFile)('redis-cli', reshard, { maxBuffer: 2 ** 28 });
    await untilShown(to, ['EXISTS', '{raincheck}:store'], /^1$/);
    [owner, other] = [other, owner];
    await whole();
    await setTimeouts(DOWN_AFTER_MS);
  };
  const url = `redis+cluster://${hostsOf(shards.map(([first]) => first))}`;
  return { connect: async () => ({ url }), faults: [...failovers(whole), ['slot moved', 2, moveSlot]] };
};

function failovers(whole: Whole): FaultKind[] {
  const failOver =
    (how: 'kill' | 'freeze'): Inject =>
    async (random, struck) => {
      const [primary, ...replicas] = await whole();
      struck();
      await primary[how]();
      await untilPromoted(replicas);
      await sleep(briefly(random));
      await (how === 'kill' ? primary.restart() : primary.thaw());
      await whole();
    };

  /** Redis prefers the replica that has the most, but takes the other if that one stalls at the wrong moment. */
  const failOverToStale: Inject = async (random, struck) => {
    const [primary, ...replicas] = await whole();
    const [stale, current] = random.shuffled(replicas);
    const reconnect = await disconnect(stale);
    await sleep(AWAY_MS);
    struck();
    await primary.kill();
    if (random.chance(0.75)) current.freeze();
    await untilPromoted([stale, current]);
    current.thaw();
    await reconnect();
    await primary.restart();
    await whole();
  };

  const killReplica: Inject = async (random, struck) => {
    const replica = random.pick((await whole()).slice(1));
    struck();
    await replica.kill();
    await sleep(random.between(100, 2 * AWAY_MS));
    await replica.restart();
    await whole();
  };

  return [
    ['primary killed', 3.5, failOver('kill')],
    ['primary frozen', 1.5, failOver('freeze')],
    ['primary killed while a replica is disconnected', 1, failOverToStale],
    ['replica killed', 1, killReplica],
  ];
}

/** A node that is down or frozen gives an empty answer. */
function ask(node: RedisServer, command: string): Promise<string> {
  return node.call(command.split(' '), { commandTimeout: 1000 }).then(String, () => '');
}

async function every(nodes: RedisServer[], holds: (node: RedisServer) => Promise<boolean>): Promise<boolean> {
  return (await Promise.all(nodes.map(holds))).every(Boolean);
}

async function untilPromoted(replicas: RedisServer[]): Promise<void> {
  const isReplica = async (node: RedisServer) => !(await ask(node, 'ROLE')).startsWith('master');
  if (!(await within(PATIENCE_SECONDS, async () => !(await every(replicas, isReplica)))))
    throw new Error(`Redis promoted no replica within ${PATIENCE_SECONDS} s.`);
}

/** Waits until one node is the primary, the others have loaded its data and follow it, and `agreed` holds. */
async function settled(
  nodes: RedisServer[],
  agreed: (primary: RedisServer) => Promise<boolean>,
): Promise<RedisServer[]> {
  let primary: RedisServer | undefined;
  let texts: string[] = [];
  const isWhole = await within(PATIENCE_SECONDS, async () => {
    texts = await Promise.all(nodes.map((node) => ask(node, 'INFO replication')));
    const infos = texts.map(parseInfo);
    primary = nodes[infos.findIndex(({ role }) => role === 'master')];
    const following = infos.filter((info) => info.master_link_status === 'up' && +info.master_port === primary?.port);
    return following.length === nodes.length - 1 && agreed(primary);
  });
  if (!isWhole) throw new Error(`Redis was not whole again within ${PATIENCE_SECONDS} s:\n${texts.join('\n')}`);
  return [primary, ...nodes.filter((node) => node !== primary)];
}
