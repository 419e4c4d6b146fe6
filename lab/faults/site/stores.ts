/** Each store, with the faults that it can be given. */
import { chmodSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import Database from 'better-sqlite3';
import { startPostgres } from '../../../test/services/postgres.js';
import { type Defer, newFolder } from '../../../test/services/program.js';
import { type RedisServer, startRedis } from '../../../test/services/redis.js';
import { within } from '../../within.mjs';
import { type Clock, processClock, serverClock } from './clock.js';
import { type Disk, smallDisk } from './disk.js';
import { behindProxy, TcpProxy } from './proxy.js';

const LEDGER = 'CREATE TABLE ledger (id text, attempt int)';

export interface Server {
  restart(): Promise<void>;
  freeze(): void;
  thaw(): void;
}

export interface StoreSite {
  /** For one gateway or worker: a URL, and the proxy that it leads through. */
  connect(): Promise<{ url: string; link?: TcpProxy }>;
  server?: Server;
  /** What a request that commits looks like on the wire. */
  commits?: RegExp[];
  /** Kills the primary once its replica has heard nothing for `lagMs`. */
  failOver?(lagMs: number): Promise<void>;
  /** With `path`, it is the clock of every gateway and worker too. */
  clock?: Clock & { path?: string };
  disk?: Disk;
  /** The rows that handlers wrote in `ctx.transaction`, where there is one. */
  ledger?(): Promise<{ id: string; attempt: number }[]>;
  /** The faults that this machine cannot give it. */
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
  /** libfaketime names its shared memory after the first process, and a kill leaves that behind. */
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

/** Redis's own default, which is accepted where there is a replica. */
const REPLICATED = ['appendfsync everysec'];

/**
 * A primary and a replica. The proxies follow the primary, as a hosted Redis's address does. Before a failover the
 * replica falls silent, or with `disconnectedMs` it loses its connection for that long.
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

/** Resolves once it also has the writes that the primary accepted while it was being copied. */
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
