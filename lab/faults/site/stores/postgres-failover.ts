/** Postgres with a standby, and failovers to it. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startPgBouncer } from '../../../../test/services/postgres.js';
import type { Defer } from '../../../../test/services/program.js';
import { behindProxy, TcpProxy } from '../../../../test/services/proxy.js';
import { briefly, type Inject, pastLease, type Server, serverFaults } from '../../fault.js';
import type { Random } from '../../random.js';
import { POSTGRES_COMMITS } from './postgres.js';
import { PostgresPair } from './postgres-pair.js';
import { LEDGER, type OpenStore } from './store.js';

interface Setup {
  synchronous: boolean;
  /** Processes know only PgBouncer's address. Otherwise their URL lists both servers. */
  pooled?: boolean;
  query?: string;
  /** The standby misses exactly this much before each kill, so that a loss can be put down to a known lag. */
  lagMs?: number;
}

export const synchronousPostgres: OpenStore = replicatedPostgres({ synchronous: true });
export const pooledPostgres: OpenStore = replicatedPostgres({ synchronous: true, pooled: true });
export const asynchronousPostgres = (setup: Pick<Setup, 'query' | 'lagMs'> = {}): OpenStore =>
  replicatedPostgres({ ...setup, synchronous: false });

function replicatedPostgres({ synchronous, pooled, query = '', lagMs }: Setup): OpenStore {
  return async (defer) => {
    const pair = await PostgresPair.start(defer, synchronous);
    const ports = [pair.primary.port, pair.standby.port];
    const bouncer = pooled ? await startPgBouncer(defer, pair.primary) : undefined;
    await pair.primary.query(LEDGER);
    await pair.caughtUp();

    const failOver: Inject = async (random, struck) => {
      const { primary, replication } = pair;
      await (lagMs === undefined ? hinder(replication, random) : replication.halfOpen(lagMs));
      replication.target = undefined;
      if (lagMs === undefined && random.chance(0.25)) {
        primary.freeze();
        await sleep(pastLease(random));
      }
      await primary.kill();
      struck();
      await pair.promote((promoted) => bouncer?.pointAt(promoted));
      await pair.addStandby(primary.port);
    };
    const inRole = (role: 'primary' | 'standby'): Server => ({
      restart: () => pair[role].restart().then(() => pair.caughtUp()),
      freeze: () => pair[role].freeze(),
      thaw: () => pair[role].thaw(),
    });
    return {
      connect: () => (bouncer ? behindProxy(defer, bouncer.url + query) : behindProxies(defer, ports, query)),
      faults: [
        ['store fails over', 11, failOver],
        ...serverFaults('store', inRole('primary'), 1),
        ...serverFaults('standby', inRole('standby'), 1),
      ],
      commits: POSTGRES_COMMITS,
      ledger: () => pair.primary.query('SELECT * FROM ledger'),
    };
  };
}

/** Leaves the standby behind: its WAL is late, is silently dropped, or its connection is closed. */
function hinder(replication: TcpProxy, random: Random): Promise<unknown> {
  const ms = random.chance(0.25) ? pastLease(random) : briefly(random);
  return random.pick([() => replication.delay(200, ms), () => replication.halfOpen(ms), () => replication.cut(ms)])();
}

async function behindProxies(defer: Defer, ports: number[], query: string): Promise<{ url: string; link: TcpProxy }> {
  const links = await Promise.all(ports.map((port) => TcpProxy.open(defer, port)));
  const hosts = links.map(({ port }) => `127.0.0.1:${port}`);
  return { url: `postgres://postgres@${hosts}/postgres${query}`, link: new Links(links) };
}

/** One process's links to both servers. Each fault strikes both. */
class Links extends TcpProxy {
  constructor(private readonly links: TcpProxy[]) {
    super();
  }

  override cut(ms: number): Promise<boolean> {
    return this.#strike((link) => link.cut(ms));
  }

  override delay(eachWayMs: number, ms: number): Promise<boolean> {
    return this.#strike((link) => link.delay(eachWayMs, ms));
  }

  override halfOpen(ms: number): Promise<boolean> {
    return this.#strike((link) => link.halfOpen(ms));
  }

  override dropReplies(pattern: RegExp, ms: number): Promise<boolean> {
    return this.#strike((link) => link.dropReplies(pattern, ms));
  }

  async #strike(fault: (link: TcpProxy) => Promise<boolean>): Promise<boolean> {
    return (await Promise.all(this.links.map(fault))).includes(true);
  }
}
