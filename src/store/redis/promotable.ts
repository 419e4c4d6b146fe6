/**
 * Counts the replicas that Sentinel or the Cluster sees as up. The primary cannot tell a replica that has died
 * from one that is only cut off from it. The second kind could replace it, so no write may be answered without it.
 * One that is barred from promotion counts too, since it would otherwise fill the place of one that is cut off.
 */
import { type Redis, ReplyError } from 'ioredis';
import type { Endpoint } from '../../connections/redis/address.js';
import type { Dialer } from '../../connections/redis/dialer.js';
import { type Info, parsePairs } from './info.js';

/** What one sentinel sees. */
interface View {
  /** The run id of the server that it takes for the primary. */
  primary: string | undefined;
  /** It reaches enough of the others to have seen any failover. If not, a replica that it misses may be with them. */
  inMajority: boolean;
  replicas: Info[];
}

export class Promotable {
  readonly #sentinels = new Map<Endpoint, Promise<Redis>>();
  readonly #closing = new AbortController();
  #views: View[] = [];
  #count = 0;

  constructor(private readonly dialer: Dialer) {}

  /** Asks the sentinels, or the cluster's node at `redis`. */
  async refresh(redis: Redis): Promise<void> {
    const { topology, endpoints } = this.dialer.address;
    if (topology === 'cluster') this.#count = countInCluster(await redis.cluster('NODES').then(String, noneIfRefused));
    if (topology !== 'sentinel') return;
    const views = await Promise.all(endpoints.map((endpoint) => this.#ask(endpoint).catch(() => [])));
    this.#views = views.flat();
  }

  /** The count for the primary that gave this INFO. Only a sentinel in the majority can lower it. */
  of({ run_id }: Info): number {
    const views = this.#views.filter(({ primary }) => primary === run_id);
    const trusted = views.filter(({ inMajority }) => inMajority);
    this.#count =
      trusted.length > 0
        ? Math.max(...trusted.map(({ replicas }) => countServers(replicas.filter(isCandidate))))
        : Math.max(this.#count, ...views.map(({ replicas }) => countServers(replicas)));
    return this.#count;
  }

  close(): void {
    this.#closing.abort();
  }

  async #ask(endpoint: Endpoint): Promise<View> {
    const sentinel = await this.#connectTo(endpoint);
    const ask = (what: string): Promise<unknown> => sentinel.call('sentinel', what, this.dialer.address.primary ?? '');
    const list = async (what: string): Promise<Info[]> => ((await ask(what)) as string[][]).map(parsePairs);
    const [primary, others, replicas] = await Promise.all([ask('master'), list('sentinels'), list('replicas')]);
    return {
      primary: parsePairs(primary as string[]).runid,
      inMajority: 2 * (others.filter(isUp).length + 1) > others.length + 1,
      replicas,
    };
  }

  #connectTo(endpoint: Endpoint): Promise<Redis> {
    let connecting = this.#sentinels.get(endpoint);
    if (connecting) return connecting;
    connecting = this.dialer.dialSentinel(endpoint, this.#closing.signal);
    this.#sentinels.set(endpoint, connecting);
    const forget = (): void => void this.#sentinels.delete(endpoint);
    connecting.then((sentinel) => sentinel.once('end', forget), forget);
    return connecting;
  }
}

/** A sentinel lists a replica once for each address that it knows it by. */
export function countServers(replicas: Info[]): number {
  return new Set(replicas.map(({ runid, name }) => runid || name)).size;
}

function isUp({ flags = '' }: Info): boolean {
  return !/s_down|disconnected/.test(flags);
}

/** After a failover the old primary is listed too: with no run id while it is silent, and then under its old role. */
function isCandidate(replica: Info): boolean {
  return isUp(replica) && Boolean(replica.runid) && replica['role-reported'] === 'slave';
}

/** The flag `fail` needs a majority of the primaries, unlike `fail?`, which is one node's suspicion. */
export function countInCluster(nodes: string): number {
  const known = nodes.split('\n').map((line) => {
    const [id, , flags = '', primary] = line.split(' ');
    return { id, flags: flags.split(','), primary };
  });
  const myself = known.find(({ flags }) => flags.includes('myself'));
  const replicas = known.filter(({ primary }) => myself && primary === myself.id);
  return replicas.filter(({ flags }) => !flags.some((flag) => /^(fail|noaddr)$/.test(flag))).length;
}

/** A server that is no node of a cluster refuses the command, as do some that are hosted. */
function noneIfRefused(error: Error): string {
  if (error instanceof ReplyError && /^(NOPERM|ERR)\b/.test(error.message)) return '';
  throw error;
}
