/**
 * Decides which replicas a write waits for, and waits for them.
 *
 * By default that is every replica that the primary lists as online, since a failover may promote any of them. The
 * list is read after each script, so a replica counts from the moment that it is online. One that is frozen or cut off
 * counts for as long as it is listed. One that is still receiving or loading its first copy does not count.
 *
 * When the last replica leaves, writes stop. The primary cannot tell a replica that has died from one that is across a
 * partition, and has been promoted there. A newly promoted primary needs no replica until it has had one of its own.
 *
 * Writes also stop while Sentinel or the Cluster could promote a replica that the primary does not list at all.
 *
 * If the primary has no such list, WAIT counts the replicas. Nothing then shows that one has left, so none is dropped.
 */
import { type Redis, ReplyError } from 'ioredis';
import { messageOf } from '../../protocol/errors.js';
import { type Info, isPrimary, parseInfo, showsReplicas, wasPromoted } from './info.js';
import type { Requirements } from './requirements.js';
import { unavailable } from './unavailable.js';

/**
 * A replica that leaves is still waited for this long. It may have left because it was promoted, in which case this
 * server is about to be demoted, and will lose the writes that it takes meanwhile. This is less than `PATIENCE_MS`.
 */
const DEPARTURE_MS = 3000;
/** WAIT holds up the commands behind it, so a long wait is split into short ones. */
const SLICE_MS = 100;
/** After replicas have missed a write, each later write waits this long for them to catch up, and is then refused. */
const CATCH_UP_MS = 100;
/** A replica that is loading pings the primary once a second, and INFO reports its lag in whole seconds. */
const LOADING_PING_MS = 2500;
/** At the start, a replica that is not listed has this long to answer WAIT. */
const FIRST_PROBE_MS = 500;

interface Replica {
  address: string;
  /** How far it has acknowledged the replication stream. 0 until it first does. */
  offset: number;
  /** The longest that it can have been silent. */
  silentMs: number;
}

/** The primary's replication, at one moment. */
export interface Replication {
  /** Names the replication stream. It changes with a promotion or a restart. Unset if the server is no primary. */
  stream: string | undefined;
  /** How far the stream has been written. */
  offset: number;
  /** How far each replica that counts has acknowledged it. */
  acknowledged: number[];
  /** How many of them must have a write. */
  needed: number;
}

export class Replicas {
  /** How many replicas count. By default, that includes one that has just left. */
  connected = 0;
  /** This primary has had a replica that could be promoted. */
  hadOne = false;
  /** How many replicas Sentinel or the Cluster could promote. */
  promotable = 0;
  /** One of those is not connected, and has not just left. */
  cutOff = false;
  #stream: string | undefined;
  #online: Replica[] = [];
  #departureEndsAt = 0;
  /** The most that have answered WAIT, on a server that lists none. */
  #unlisted: number | undefined;
  /** For each replica that has never acknowledged anything: when it first failed to answer a WAIT. */
  readonly #askedAt = new Map<string, number>();
  /** The state just after the latest write that the replicas missed. It is cleared once they have that write. */
  #missed: Replication | undefined;

  constructor(
    private readonly requirements: Requirements,
    private readonly onChange: () => void,
  ) {}

  /** Writes need a replica, and the last one has left. */
  get gone(): boolean {
    return this.requirements.keepsReplica && this.hadOne && this.connected === 0;
  }

  /** Sends INFO at once, so that it directly follows the last command. Returns undefined if the URL has `wait=0`. */
  read(redis: Redis): Promise<Replication> | undefined {
    return this.requirements.wait === 0 ? undefined : this.#read(redis);
  }

  /** For a server that lists no replicas. Only the first call waits, since WAIT holds up the writes behind it. */
  async probe(redis: Redis): Promise<void> {
    if (this.requirements.wait !== 'connected') return;
    const answered = await waitFor(redis, this.#unlisted === undefined ? 1 : 0, FIRST_PROBE_MS);
    this.#unlisted = Math.max(this.#unlisted ?? 0, answered);
  }

  observe(info: Info): Replication {
    const now = performance.now();
    const stream = isPrimary(info) ? (info.master_replid ?? '') : undefined;
    const online = listOnline(info);
    if (stream !== this.#stream) this.#departureEndsAt = 0;
    else if (online.length < this.#online.length && this.requirements.wait === 'connected')
      this.#departureEndsAt = now + DEPARTURE_MS;
    if (stream !== this.#stream && stream !== undefined && wasPromoted(info)) this.hadOne = false;
    this.hadOne ||= online.some(({ offset }) => offset > 0);
    this.#stream = stream;
    this.#online = online;
    for (const address of this.#askedAt.keys()) {
      if (!online.some((each) => each.address === address && each.offset === 0)) this.#askedAt.delete(address);
    }

    const counted = online.filter((replica) => !this.#cannotAcknowledge(replica, now));
    const count = showsReplicas(info) ? counted.length : (this.#unlisted ?? 0);
    if (count >= this.connected || now >= this.#departureEndsAt) this.#count(count);
    const absent = showsReplicas(info) ? this.promotable - Number(info.connected_slaves) : 0;
    const withAbsent = count + Math.max(0, absent);
    const wasCutOff = this.cutOff;
    this.cutOff = withAbsent > this.connected;
    if (this.cutOff !== wasCutOff) this.onChange();
    const { wait } = this.requirements;
    return {
      stream,
      offset: Number(info.master_repl_offset),
      acknowledged: counted.map(({ offset }) => offset),
      needed: wait === 'connected' ? Math.max(this.gone ? 1 : 0, this.connected, withAbsent) : wait,
    };
  }

  /**
   * A write that the replicas miss still stands on the primary. So no more writes are made until the replicas have
   * caught up. Otherwise each claim would start leases that no worker hears of, and use up their operations' retries.
   */
  catchUp(redis: Redis, by: number): Promise<void> | undefined {
    return this.#missed && this.#catchUp(redis, this.#missed, by);
  }

  /** Resolves once the replicas have all that had been written when `written` was seen. It gives up before `by`. */
  async confirm(redis: Redis, written: Replication, by: number): Promise<void> {
    try {
      await this.#await(redis, written, written, (by - performance.now()) / 2, by);
    } catch (error) {
      this.#missed = written;
      throw error;
    }
  }

  async #catchUp(redis: Redis, missed: Replication, by: number): Promise<void> {
    const seen = await this.#read(redis);
    if (seen.stream !== undefined && seen.stream === missed.stream)
      await this.#await(redis, missed, seen, CATCH_UP_MS, by);
    if (this.#missed === missed) this.#missed = undefined;
  }

  async #await(redis: Redis, written: Replication, latest: Replication, ms: number, by: number): Promise<void> {
    const usualEnd = performance.now() + ms;
    for (let seen = latest; ; seen = await this.#read(redis)) {
      if (seen.stream === undefined || seen.stream !== written.stream) throw unavailable('it is no longer the primary');
      const have = seen.acknowledged.filter((offset) => offset > 0 && offset >= written.offset).length;
      if (have >= seen.needed) return;
      const leftMs = Math.min(by, Math.max(usualEnd, this.#countSettlesAt())) - performance.now();
      if (leftMs <= 0 && seen !== latest) throw unavailable(`only ${have} of ${seen.needed} replicas acknowledged`);
      if ((await waitFor(redis, seen.needed, Math.min(SLICE_MS, leftMs))) >= seen.needed) {
        this.hadOne = true;
        return;
      }
      for (const { address, offset } of this.#online) {
        if (offset === 0 && !this.#askedAt.has(address)) this.#askedAt.set(address, performance.now());
      }
    }
  }

  async #read(redis: Redis): Promise<Replication> {
    return this.observe(parseInfo(await redis.info('replication')));
  }

  /** A write waits a little longer than usual, if a replica may have stopped counting by then. */
  #countSettlesAt(): number {
    const verdicts = [...this.#askedAt.values()].map((askedAt) => askedAt + LOADING_PING_MS);
    return Math.max(this.#departureEndsAt + SLICE_MS, ...verdicts);
  }

  /**
   * Redis lists a replica as online while it loads its copy, which can take minutes. Unlike a frozen replica, it keeps
   * pinging. A tool that only reads the stream, such as `redis-cli --replica`, has no port and is never promoted.
   */
  #cannotAcknowledge({ address, silentMs }: Replica, now: number): boolean {
    const askedAt = this.#askedAt.get(address);
    return askedAt !== undefined && (now - silentMs > askedAt || address.endsWith(':0'));
  }

  #count(connected: number): void {
    if (connected === this.connected) return;
    this.connected = connected;
    this.onChange();
  }
}

function listOnline(info: Info): Replica[] {
  const online: Replica[] = [];
  for (let at = 0; info[`slave${at}`] !== undefined; at++) {
    const fields = (info[`slave${at}`] as string).split(',').map((field) => field.split('='));
    const { ip, port, state, offset, lag } = Object.fromEntries(fields);
    if (state !== 'online') continue;
    online.push({ address: `${ip}:${port}`, offset: Number(offset), silentMs: (Number(lag) + 1) * 1000 });
  }
  return online;
}

/** Returns how many replicas have acknowledged this connection's writes. */
function waitFor(redis: Redis, replicas: number, ms: number): Promise<number> {
  return redis.wait(replicas, Math.max(1, Math.floor(ms))).catch((error: unknown) => {
    const forbidden = error instanceof ReplyError && /^(NOPERM|ERR unknown command)/.test(messageOf(error));
    throw forbidden ? unavailable('it forbids WAIT, so allow that, or add ?wait=0 to the URL') : error;
  });
}
