/** Connects to whichever server is now the primary. A connection never queues commands, resends them or reconnects. */
import { Redis, type RedisOptions } from 'ioredis';
import type { Endpoint, RedisAddress } from './address.js';
import { sentinelConnector } from './sentinel-connector.js';
import { readTls, type TlsFor } from './tls.js';

/** A server that is silent for this long, while we connect or wait for a reply, loses its connection. */
const TIMEOUT_MS = 4000;
/** The same for one sentinel, so that a silent one leaves time to ask the next. */
const SENTINEL_TIMEOUT_MS = 1000;
/** A subscriber sends nothing but pings, so only they can show that its server has fallen silent. */
const PING_MS = 2000;

/** A node in the reply to CLUSTER SLOTS. `more` is a flat list of name and value pairs. */
type SlotNode = [host: string | null, port: number, id: string, more?: string[]];
type SlotRange = [from: number, to: number, ...nodes: SlotNode[]];

export class Dialer {
  readonly #tlsFor: TlsFor;
  /** The nodes that the cluster last reported. They may outlive the nodes in the URL. */
  #learned: Endpoint[] = [];

  /** In a cluster, the primary is the node that owns the slot of `key`. */
  constructor(
    readonly address: RedisAddress,
    private readonly key: string,
  ) {
    this.#tlsFor = readTls(address);
  }

  async dial(signal: AbortSignal): Promise<Redis> {
    const { topology, endpoints } = this.address;
    if (topology === 'sentinel') return this.#connect(this.#throughSentinels(), signal);
    const endpoint = topology === 'cluster' ? await this.#findSlotOwner(signal) : (endpoints[0] as Endpoint);
    return this.#connect(this.#directlyTo(endpoint), signal);
  }

  dialSentinel(endpoint: Endpoint, signal: AbortSignal): Promise<Redis> {
    const { sentinelUsername: username, sentinelPassword: password } = this.address.parameters;
    const timeouts = { connectTimeout: SENTINEL_TIMEOUT_MS, socketTimeout: SENTINEL_TIMEOUT_MS };
    return this.#connect({ ...this.#directlyTo(endpoint), ...timeouts, username, password }, signal, 0);
  }

  #directlyTo(endpoint: Endpoint): RedisOptions {
    return { host: endpoint.host, port: endpoint.port, tls: this.#tlsFor(endpoint) };
  }

  #throughSentinels(): RedisOptions {
    const { endpoints, primary, parameters, tls } = this.address;
    return {
      sentinels: endpoints,
      name: primary,
      sentinelUsername: parameters.sentinelUsername,
      sentinelPassword: parameters.sentinelPassword,
      sentinelRetryStrategy: () => null,
      sentinelCommandTimeout: SENTINEL_TIMEOUT_MS,
      failoverDetector: true,
      enableTLSForSentinelMode: tls,
      // The connector adds the options for each host.
      tls: tls ? {} : undefined,
      Connector: sentinelConnector(this.#tlsFor),
    };
  }

  /** The driver's cluster client resends commands after a lost connection, and one slot needs none of its routing. */
  async #findSlotOwner(signal: AbortSignal): Promise<Endpoint> {
    let failure: unknown;
    for (const asked of [...this.#learned, ...this.address.endpoints]) {
      let node: Redis | undefined;
      try {
        node = await this.#connect(this.#directlyTo(asked), signal);
        const slot = await node.cluster('KEYSLOT', this.key);
        return this.#learnSlots((await node.cluster('SLOTS')) as unknown as SlotRange[], slot, asked);
      } catch (error) {
        failure = error;
      } finally {
        node?.disconnect();
      }
    }
    throw failure;
  }

  #learnSlots(ranges: SlotRange[], slot: number, asked: Endpoint): Endpoint {
    const nodesOf = ([, , ...nodes]: SlotRange): Endpoint[] => nodes.map((node) => endpointOf(node, asked));
    const [owner, ...replicas] = ranges.filter(([from, to]) => from <= slot && slot <= to).flatMap(nodesOf);
    if (!owner) throw new Error(`no node of the cluster serves slot ${slot}`);
    // The next search happens when the owner has failed, so it asks the other nodes.
    const all = new Map([...replicas, ...ranges.flatMap(nodesOf)].map((node) => [`${node.host}:${node.port}`, node]));
    all.delete(`${owner.host}:${owner.port}`);
    this.#learned = [...all.values()];
    return owner;
  }

  async #connect(where: RedisOptions, signal: AbortSignal, database = this.address.database): Promise<Redis> {
    signal.throwIfAborted();
    const { username, password } = this.address;
    const redis = new Redis({
      username,
      password,
      lazyConnect: true,
      retryStrategy: null,
      enableOfflineQueue: false,
      enableReadyCheck: false,
      disableClientInfo: true,
      maintNotifications: 'disabled',
      connectTimeout: TIMEOUT_MS,
      socketTimeout: TIMEOUT_MS,
      disconnectTimeout: 0,
      ...where,
    });
    // `connect` says only that the connection closed. The cause comes as an event.
    let cause: unknown;
    redis.on('error', (error) => {
      cause ??= error;
    });
    const hangUp = (): void => redis.disconnect();
    signal.addEventListener('abort', hangUp);
    redis.once('end', () => signal.removeEventListener('abort', hangUp));
    try {
      await redis.connect();
      // Left to the driver, a database that does not exist would become database 0.
      if (database !== 0) await redis.select(database);
      return redis;
    } catch (error) {
      hangUp();
      throw cause ?? error;
    }
  }
}

/** Pings until the connection ends. A ping that times out ends it too. */
export function keepPinging(redis: Redis): void {
  const timer = setInterval(() => redis.ping().catch(() => undefined), PING_MS);
  redis.once('end', () => clearInterval(timer));
}

function endpointOf([host, port, , more = []]: SlotNode, asked: Endpoint): Endpoint {
  const announcedName = more.find((_value, at) => at % 2 === 1 && more[at - 1] === 'hostname') || undefined;
  // A node that does not know its own address leaves it out.
  return { host: host || asked.host, port, announcedName };
}
