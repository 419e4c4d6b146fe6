import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Defer, newFolder } from '../../../../test/services/program.js';
import { behindProxy, TcpProxy } from '../../../../test/services/proxy.js';
import { type RedisServer, startRedis } from '../../../../test/services/redis.js';
import { within } from '../../../within.mjs';
import { type FaultKind, type Inject, serverFaults } from '../../fault.js';
import { LEASE_MS } from '../../settings.js';
import { serverClock } from '../clock.js';
import { diskFaults, smallDisk } from '../disk.js';
import type { OpenStore } from './store.js';

const REDIS_COMMITS = [/"accept":\[\{|"settle":\[\{/, /"accept":\[\{|"claim":|"action":|"window":/];

const RESTART_MS = 100;

export const redis: OpenStore = async (defer) => {
  const folder = newFolder(defer);
  const clock = serverClock(folder);
  const disk = smallDisk(join(folder, 'redis'), defer);
  const server = await startRedis(defer, { data: disk.path, env: clock.env });
  async function restart(): Promise<void> {
    await server.kill();
    // Redis never removes what an interrupted rewrite leaves, which would fill the disk in a long run.
    for (const name of readdirSync(disk.path)) if (name.startsWith('temp-')) rmSync(join(disk.path, name));
    // Redis exits once after it has cut a torn write from any file but its last.
    await server.restart().catch(server.restart);
  }
  const restarting = ([name, weight, fill]: FaultKind): FaultKind => [name, weight, keepingUp(server, restart, fill)];
  return {
    connect: () => behindProxy(defer, server.url),
    faults: [...serverFaults('store', { ...server, restart }, 2), ...diskFaults('Redis', disk).map(restarting)],
    commits: REDIS_COMMITS,
    clock,
    skipped: disk.fill ? undefined : 'a full disk under Redis (this user may not mount a tmpfs)',
  };
};

/** Redis exits when it cannot write its append-only file. This restarts it each time, as a service manager would. */
function keepingUp(server: RedisServer, restart: () => Promise<void>, fill: Inject): Inject {
  const isUp = (): Promise<boolean> => server.call(['PING']).then(Boolean, () => false);
  return async (random, struck) => {
    let [full, exited] = [true, false];
    const filling = fill(random, () => {}).finally(() => (full = false));
    for (; full; await sleep(RESTART_MS)) {
      if (await isUp()) continue;
      if (!exited) struck();
      exited = true;
      // It may also exit as it starts, while the disk is full.
      await restart().catch(() => undefined);
    }
    await filling;
    if (!(await isUp())) await restart();
  };
}

/** Redis's default fsync policy, which Raincheck accepts if the primary has a replica. */
export const REPLICATED = ['appendfsync everysec'];

/**
 * A Redis primary and its replica. After a failover the proxies point to the new primary, as a hosted Redis's address
 * does. Before it, replication traffic is dropped or, with `disconnectedMs`, the replica is disconnected for that long.
 */
export function replicatedRedis({ query = '', disconnectedMs = 0 } = {}): OpenStore {
  return async (defer) => {
    const links: TcpProxy[] = [];
    let primary = await startRedis(defer, { config: REPLICATED });
    const replication = await TcpProxy.open(defer, primary.port);
    let replica = await startReplica(defer, primary, replication);
    const failOver: Inject = async (random, struck) => {
      const lagMs = random.chance(0.25) ? 2 * LEASE_MS : 100;
      await (disconnectedMs ? replication.cut(disconnectedMs) : replication.halfOpen(lagMs));
      await primary.kill();
      struck();
      await replica.call(['REPLICAOF', 'NO', 'ONE']);
      primary = replica;
      for (const link of [...links, replication]) link.target = primary.port;
      replica = await startReplica(defer, primary, replication);
    };
    return {
      async connect() {
        const proxied = await behindProxy(defer, primary.url + query);
        links.push(proxied.link);
        return proxied;
      },
      commits: REDIS_COMMITS,
      faults: [['store fails over', 4, failOver]],
    };
  };
}

/** Resolves when the replica has caught up, including the writes that the primary accepted during the first sync. */
async function startReplica(defer: Defer, primary: RedisServer, through: TcpProxy): Promise<RedisServer> {
  const replica = await startRedis(defer, { config: [...REPLICATED, `replicaof 127.0.0.1 ${through.port}`] });
  let written: number | undefined;
  const caughtUp = await within(60, async () => {
    const info = String(await primary.call(['INFO', 'replication']));
    const acknowledged = Number(/state=online,offset=(\d+)/.exec(info)?.[1]);
    if (acknowledged >= 0) written ??= Number(/master_repl_offset:(\d+)/.exec(info)?.[1]);
    return written !== undefined && acknowledged >= written;
  });
  if (caughtUp) return replica;
  throw new Error('A new Redis replica did not catch up within a minute.');
}
