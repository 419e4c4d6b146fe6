/** What a Redis server needs so as to lose no accepted work. Each fault's text continues a sentence "Redis …". */

import type { RedisAddress } from '../../connections/redis/address.js';
import { SetupError } from '../../protocol/errors.js';
import { type Info, isPrimary, showsReplicas, wasPromoted } from './info.js';

export interface Requirements {
  /** How many replicas must acknowledge each write. `connected` means all connected ones, which may be none. */
  wait: number | 'connected';
  /** Writes need every replica that could be promoted, and at least one once there has been one. This is the default. */
  keepsReplica: boolean;
  /** The user accepts that a crash loses work. */
  volatile: boolean;
}

export interface ServerSettings {
  info: Info;
  /** The `SYNC_SETTINGS` that CONFIG GET showed. INFO does not report them. */
  config: Record<string, string | undefined>;
}

export const REQUIREMENT_PARAMETERS: string[] = ['wait', 'volatile'];
export const SYNC_SETTINGS: string[] = ['appendfsync', 'no-appendfsync-on-rewrite'];

export function readRequirements({ parameters: { wait, volatile = 'false' } }: RedisAddress): Requirements {
  if (wait !== undefined && !/^(\d{1,3}|connected)$/.test(wait))
    throw new SetupError("The Redis URL's wait must be a number of replicas, as in ?wait=1, or connected.");
  if (!/^(true|false)$/.test(volatile)) throw new SetupError("The Redis URL's volatile must be true or false.");
  return {
    wait: wait === undefined || wait === 'connected' ? 'connected' : Number(wait),
    keepsReplica: wait === undefined && volatile === 'false',
    volatile: volatile === 'true',
  };
}

/** Why the URL does not lead to a primary that can be used. After the start, scripts and WAIT detect these faults. */
export function findWrongServer(info: Info, { topology }: RedisAddress, { wait }: Requirements): string | undefined {
  if (Number.parseInt(info.redis_version ?? '', 10) < 7)
    return `is version ${info.redis_version}. Use Redis 7 or later, or Valkey.`;
  if ((info.redis_mode ?? info.server_mode) === 'sentinel') {
    return 'is a sentinel. Use redis+sentinel://HOST:PORT/PRIMARY for --store.';
  }
  if (info.cluster_enabled === '1' && topology !== 'cluster') {
    return 'is a node of a cluster. Begin --store with redis+cluster://.';
  }
  if (!isPrimary(info)) return 'is a replica. Give --store the address of its primary.';
  const replicas = Number(info.connected_slaves);
  if (wait !== 'connected' && showsReplicas(info) && replicas < wait) {
    return `has ${replicas} replicas connected, and the URL has wait=${wait}. Connect more, or lower it.`;
  }
  return undefined;
}

export function findEviction({ maxmemory_policy: policy }: Info): string | undefined {
  // This is Upstash's only policy. Despite its name, it also evicts keys with no expiry.
  if (policy === 'optimistic-volatile') return 'may evict accepted work. Turn off eviction in the Upstash console.';
  // No key of ours has an expiry, so the volatile-* policies never choose one.
  if (!policy?.startsWith('allkeys')) return undefined;
  return `may evict accepted work, since its maxmemory-policy is ${policy}. Set that to noeviction.`;
}

export interface SyncGap {
  /** The settings that let the server answer before it has synced. */
  cause: string;
  /** The settings that would close the gap. */
  fix: string;
}

export function findSyncGap({ info, config }: ServerSettings): SyncGap | undefined {
  const { appendfsync, 'no-appendfsync-on-rewrite': skipsInRewrite } = config;
  const hasFile = info.aof_enabled !== '0';
  const gaps = [
    !hasFile && { cause: 'no append-only file', fix: 'appendonly yes' },
    // If appendfsync is hidden, it is mentioned only where the append-only file is known to be off.
    (appendfsync ? appendfsync !== 'always' : !hasFile) && {
      cause: hasFile ? `appendfsync ${appendfsync}` : undefined,
      fix: 'appendfsync always',
    },
    skipsInRewrite === 'yes' && { cause: 'no-appendfsync-on-rewrite yes', fix: 'no-appendfsync-on-rewrite no' },
  ].filter((gap) => gap !== false);
  if (gaps.length === 0) return undefined;
  return {
    cause: gaps.flatMap(({ cause }) => cause ?? []).join(' and '),
    fix: gaps.map(({ fix }) => fix).join(' and '),
  };
}

export function describeUnreplicated({ cause, fix }: SyncGap): string {
  return (
    `has ${cause}, and no replica, so a crash could lose accepted work. ` +
    `Set ${fix}, or connect a replica. To accept the loss, add ?volatile=true to the URL.`
  );
}

/** A tool that reads the stream, such as `redis-cli --rdb`, is listed among the replicas, but with no port. */
export function hasReplica(info: Info): boolean {
  const tools = Object.entries(info).filter(([name, value]) => /^slave\d/.test(name) && value?.includes(',port=0,'));
  return Number(info.connected_slaves) > tools.length;
}

/**
 * Whether the server has a replica, lately had one, or has just been promoted. Redis then keeps a replication backlog,
 * until `repl-backlog-ttl` passes with no replica. A backup also starts a backlog, but uses SYNC and not PSYNC.
 */
export function isReplicated(info: Info): boolean {
  return hasReplica(info) || lostReplica(info) || (info.repl_backlog_active === '1' && wasPromoted(info));
}

export function lostReplica(info: Info): boolean {
  return !hasReplica(info) && info.repl_backlog_active === '1' && info.cmdstat_psync !== undefined;
}

export const REPLICA_GONE: string =
  'has lost its replica, so a failover could undo new work. Connect a replica. ' +
  'To go on without one, add ?wait=connected to the URL.';

export const REPLICA_CUT_OFF: string =
  'has a replica that is not connected to it, but could be promoted, so a failover could undo new work. ' +
  'Connect that replica, or stop it. To go on without it, add ?wait=connected to the URL.';

/** The settings that matter here, and that the server would not show. */
export function findHidden({ info, config }: ServerSettings, { volatile }: Requirements): string[] {
  const syncMatters = info.aof_enabled !== '0' && !volatile;
  return [
    ...(syncMatters && info.aof_enabled === undefined ? ['appendonly'] : []),
    ...(info.maxmemory_policy === undefined ? ['maxmemory-policy'] : []),
    ...(syncMatters ? SYNC_SETTINGS.filter((name) => config[name] === undefined) : []),
  ];
}
