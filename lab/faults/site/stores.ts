/** Starts each kind of store, with the controls that faults need. */
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { startPostgres } from '../../../test/services/postgres.js';
import { type Defer, newFolder } from '../../../test/services/program.js';
import { behindProxy, TcpProxy } from '../../../test/services/proxy.js';
import { type RedisServer, startRedis } from '../../../test/services/redis.js';
import { within } from '../../within.mjs';
import { type Clock, processClock, serverClock } from './clock.js';
import { type Disk, smallDisk } from './disk.js';

const LEDGER = 'CREATE TABLE ledger (id text, attempt int)';

export interface Server {
  restart(): Promise<void>;
  freeze(): void;
  thaw(): void;
}

export interface StoreSite {
  /** Returns the store's URL for one gateway or worker, and the proxy that the URL points to, if any. */
  connect(): Promise<{ url: string; link?: TcpProxy }>;
  server?: Server;
  /** Patterns that match the raw bytes of a request that commits. */
  commits?: RegExp[];
  /** Stops replication for `lagMs`, kills the primary, and promotes the replica. */
  failOver?(lagMs: number): Promise<void>;
  /** The store's clock. If it has a `path`, every gateway and worker uses it too. */
  clock?: Clock & { path?: string };
  disk?: Disk;
  /** Reads the rows that handlers wrote in `ctx.transaction`. Unset if the store has no transactions. */
  ledger?(): Promise<{ id: string; attempt: number }[]>;
  /** Describes the store's faults that cannot be injected on this machine. */
  skipped?: string;
}

export type OpenStore = (defer: Defer, operations: number) => Promise<StoreSite>;

export const sqlite: OpenStore = async (defer, operations) => {
  const folder = newFolder(defer);
  const disk = smallDisk(join(folder, 'disk'), Math.ceil(96 + operations / 600), defer);
  const path = join(disk.path, 'store.db');
  new Database(path).exec(LEDGER).close();
  return {
    connect: async () => ({ url: `sqlite:${path}` }),
    clock: processClock(join(folder, 'clock')),
    disk,
    async ledger() {
      const db = new Database(path);
      const rows = db.prepare<[], { id: string; attempt: number }>('SELECT * FROM ledger').all();
      db.close();
      return rows;
    },
  };
};

export const postgres: OpenStore = async (defer) => {
  const folder = newFolder(defer);
  chmodSync(folder, 0o755);
  const clock = serverClock(join(folder, 'clock'));
  const server = await startPostgres(defer, { env: clock?.env, settings: { max_wal_size: '128MB' } });
  /** libfaketime names its shared memory after Postgres's main process, and leaves it behind after a kill. */
  const deferCleanUp = (): void => {
    const pid = Number.parseInt(readFileSync(join(server.data, 'postmaster.pid'), 'utf8'), 10);
    const paths = [`/dev/shm/faketime_shm_${pid}`, `/dev/shm/sem.faketime_sem_${pid}`];
    for (const path of clock ? paths : []) defer(() => rmSync(path, { force: true }));
  };
  deferCleanUp();
  await server.query(LEDGER);
  return {
    connect: () => behindProxy(defer, server.url),
    server: { ...server, restart: () => server.restart().then(deferCleanUp) },
    commits: [/\.write\(/, /\.write\(|\.act\(|\.offer\(|COMMIT/, /COMMIT|\.act\(/],
    clock,
    ledger: () => server.query('SELECT * FROM ledger'),
    skipped: clock ? undefined : "jumps of Postgres's clock (libfaketime is not installed)",
  };
};

const REDIS_COMMITS = [/"accept":\[\{|"settle":\[\{/, /"accept":\[\{|"claim":|"action":|"window":/];

export const redis: OpenStore = async (defer) => {
  const server = await startRedis(defer);
  return { connect: () => behindProxy(defer, server.url), server, commits: REDIS_COMMITS };
};

/** Redis's default fsync policy, which Raincheck accepts if the primary has a replica. */
const REPLICATED = ['appendfsync everysec'];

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
    return {
      async connect() {
        const proxied = await behindProxy(defer, primary.url + query);
        links.push(proxied.link);
        return proxied;
      },
      commits: REDIS_COMMITS,
      async failOver(lagMs) {
        await (disconnectedMs ? replication.cut(disconnectedMs) : replication.halfOpen(lagMs));
        await primary.kill();
        await replica.call(['REPLICAOF', 'NO', 'ONE']);
        primary = replica;
        for (const link of [...links, replication]) link.target = primary.port;
        replica = await startReplica(defer, primary, replication);
      },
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
