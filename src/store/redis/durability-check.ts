/** Checks the server against `requirements.ts`: at the start, on each new connection, and once a second. */
import { type Redis, ReplyError } from 'ioredis';
import { describeAddress } from '../../connections/redis/address.js';
import type { Dialer } from '../../connections/redis/dialer.js';
import type { Link } from '../../connections/redis/link.js';
import { messageOf, SetupError } from '../../protocol/errors.js';
import { Durability, type Remark } from '../durability.js';
import { parseInfo, parsePairs, showsReplicas } from './info.js';
import { Promotable } from './promotable.js';
import { Replicas } from './replicas.js';
import {
  describeUnreplicated,
  findEviction,
  findHidden,
  findSyncGap,
  findWrongServer,
  hasReplica,
  isReplicated,
  lostReplica,
  REPLICA_CUT_OFF,
  REPLICA_GONE,
  type Requirements,
  type ServerSettings,
  SYNC_SETTINGS,
  type SyncGap,
} from './requirements.js';
import { dropTornWrite, MAY_BE_TORN, mayBeTorn } from './torn-write.js';

const CHECK_MS = 1000;
const SAFE_VALUES: Record<string, string> = {
  'maxmemory-policy': 'noeviction',
  appendonly: 'yes',
  appendfsync: 'always',
  'no-appendfsync-on-rewrite': 'no',
};

export class DurabilityCheck {
  readonly durability: Durability = new Durability();
  readonly replicas: Replicas;
  readonly #promotable: Promotable | undefined;
  #settings: ServerSettings = { info: {}, config: {} };
  /** The server does not sync, and was accepted because it had a replica. This stays set while the replica is away. */
  #reliesOnReplica = false;
  /** Connections that were denied CONFIG. They do not ask again, since every denial goes into the server's ACL log. */
  readonly #deniedConfig = new WeakSet<Redis>();
  #forbidsRewrite = false;
  #timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly dialer: Dialer,
    private readonly requirements: Requirements,
  ) {
    this.replicas = new Replicas(requirements, () => this.#report());
    this.#promotable = requirements.keepsReplica ? new Promotable(dialer) : undefined;
  }

  /** Throws a `SetupError` unless the server meets the requirements. */
  async admit(redis: Redis): Promise<void> {
    await this.check(redis);
    this.replicas.hadOne ||= lostReplica(this.#settings.info);
    const fault = findWrongServer(this.#settings.info, this.dialer.address, this.requirements) ?? this.#findFault();
    if (fault) throw new SetupError(`Redis at ${describeAddress(this.dialer.address)} ${fault}`);
  }

  /** For each new connection, before any script runs on it. */
  async prepare(redis: Redis): Promise<void> {
    await this.check(redis);
    this.#forbidsRewrite = mayBeTorn(this.#settings.info) && !(await dropTornWrite(redis));
    this.#report();
  }

  async check(redis: Redis): Promise<void> {
    const config = await this.#readConfig(redis);
    await this.#promotable?.refresh(redis);
    const info = parseInfo(await redis.info());
    // A server that is loading its append-only file reports that it has none.
    if (info.loading === '1') throw new Error('LOADING Redis is loading its data');
    // Only the command statistics show whether the backlog is from a replica that has left, or from a backup.
    if (info.repl_backlog_active === '1' && !hasReplica(info))
      Object.assign(info, parseInfo(await redis.info('commandstats')));
    if (!showsReplicas(info) && !findWrongServer(info, this.dialer.address, this.requirements))
      await this.replicas.probe(redis);
    this.#settings = { info, config };
    this.#reliesOnReplica = findSyncGap(this.#settings) !== undefined && (this.#reliesOnReplica || isReplicated(info));
    this.replicas.promotable = this.#promotable?.of(info) ?? 0;
    this.replicas.observe(info);
    this.#report();
  }

  start(link: Link): void {
    // The sweeper reports an outage, and the next connection is checked before it is used.
    this.#timer = setInterval(() => link.redis && this.check(link.redis).catch(() => undefined), CHECK_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#promotable?.close();
  }

  async #readConfig(redis: Redis): Promise<ServerSettings['config']> {
    if (this.#deniedConfig.has(redis)) return {};
    try {
      return parsePairs((await redis.call('config', 'get', ...SYNC_SETTINGS)) as string[]);
    } catch (error) {
      if (!(error instanceof ReplyError) || /^(BUSY|LOADING)\b/.test(messageOf(error))) throw error;
      this.#deniedConfig.add(redis);
      return {};
    }
  }

  #findFault(): string | undefined {
    if (this.replicas.gone) return REPLICA_GONE;
    if (this.replicas.cutOff) return REPLICA_CUT_OFF;
    const gap = this.requirements.volatile || this.#reliesOnReplica ? undefined : findSyncGap(this.#settings);
    return findEviction(this.#settings.info) ?? (gap && describeUnreplicated(gap));
  }

  #report(): void {
    const fault = this.#findFault();
    const gap = findSyncGap(this.#settings);
    this.durability.update({
      refusal: fault && `Redis ${fault}`,
      replicas: this.requirements.wait === 0 ? 0 : this.replicas.connected,
      unsynced: gap !== undefined,
      remarks: [
        this.#remarkOnReplicas(this.#reliesOnReplica ? gap : undefined),
        ...this.#remarkOnHidden(),
        ...(this.#forbidsRewrite && mayBeTorn(this.#settings.info) ? [MAY_BE_TORN] : []),
      ],
    });
  }

  /** `gap` is set if the server relies on a replica in place of syncing. */
  #remarkOnReplicas(gap: SyncGap | undefined): Remark {
    const { wait } = this.requirements;
    const { connected } = this.replicas;
    const crash = gap ? ` So could a crash, since it has ${gap.cause}.` : '';
    if (wait === 0) {
      const text = `Writes to Redis wait for no replica, since the URL has wait=0. A failover could lose them.${crash}`;
      return { level: gap ? 'warn' : 'info', text };
    }
    if (!showsReplicas(this.#settings.info)) return remarkOnHiddenReplicas(wait === 'connected' ? connected : wait);
    if (wait !== 'connected') {
      const text = `Writes to Redis wait for ${countOf(wait)}, and it has ${connected}.`;
      return { level: connected < wait ? 'warn' : 'info', text };
    }
    if (this.replicas.gone || this.replicas.cutOff)
      return { level: 'info', text: 'Writes to Redis wait for a replica to connect.' };
    if (connected > 0) return { level: 'info', text: `Writes to Redis wait for its ${countOf(connected)}.` };
    return {
      level: isReplicated(this.#settings.info) || gap ? 'warn' : 'info',
      text: `Redis has no replica connected, so writes go on without one. A failover would lose them.${crash}`,
    };
  }

  #remarkOnHidden(): Remark[] {
    const hidden = findHidden(this.#settings, this.requirements);
    if (hidden.length === 0) return [];
    const safe = hidden.map((name) => `${name} ${SAFE_VALUES[name]}`).join(' and ');
    const text =
      `Could not check ${hidden.join(' and ')}, which this Redis does not show. ` +
      `Make sure that it has ${safe}, or its host's equivalent, or it could lose accepted work.`;
    return [{ level: 'warn', text }];
  }
}

function remarkOnHiddenReplicas(needed: number): Remark {
  if (needed > 0) return { level: 'info', text: `Writes to Redis wait for ${countOf(needed)}.` };
  const text =
    'This Redis does not show its replicas, and none has answered WAIT, so writes go on without one. ' +
    'To refuse them until one does, add ?wait=1 to the URL.';
  return { level: 'warn', text };
}

function countOf(replicas: number): string {
  return replicas === 1 ? '1 replica' : `${replicas} replicas`;
}
