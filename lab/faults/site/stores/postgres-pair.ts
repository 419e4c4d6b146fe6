/** A Postgres primary and its standby, which swap roles and keep their two ports. */
import { setTimeout as sleep } from 'node:timers/promises';
import { type Postgres, startPostgres, startStandby } from '../../../../test/services/postgres.js';
import { type Defer, freePorts, scope } from '../../../../test/services/program.js';
import { TcpProxy } from '../../../../test/services/proxy.js';
import { within } from '../../../within.mjs';

const SETTINGS = { max_wal_size: '128MB', wal_keep_size: '512MB' };
/** Raincheck waits for an asynchronous standby from this long after it begins to stream. */
const NOTICED_MS = 2000;

type Node = Postgres & { remove(): Promise<void> };

export class PostgresPair {
  primary!: Node;
  standby!: Node;
  /** The standby streams through this. */
  replication!: TcpProxy;

  private constructor(
    private readonly defer: Defer,
    private readonly synchronous: boolean,
  ) {}

  static async start(defer: Defer, synchronous: boolean): Promise<PostgresPair> {
    const pair = new PostgresPair(defer, synchronous);
    pair.primary = await pair.#startNode((own) => startPostgres(own, { settings: SETTINGS }));
    pair.replication = await TcpProxy.open(defer);
    await pair.addStandby((await freePorts(1))[0] as number);
    return pair;
  }

  /** Promotes the standby of a primary that has been killed, and deletes the old primary's data. */
  async promote(onPromoted: (primary: Postgres) => void): Promise<void> {
    const old = this.primary;
    // Whatever the proxy still holds is lost with the primary.
    await this.replication.cut(0);
    const [{ promoted }] = await this.standby.query('SELECT pg_promote(true, 120) AS promoted');
    if (!promoted) throw new Error('The Postgres standby was not promoted within two minutes.');
    this.primary = this.standby;
    onPromoted(this.primary);
    await old.remove();
  }

  /** As under Patroni, a new primary commits alone until its standby streams, and only then names it as synchronous. */
  async addStandby(port: number): Promise<void> {
    const { primary, replication } = this;
    replication.target = primary.port;
    this.standby = await this.#startNode((own) => startStandby(own, primary, { port, through: replication.port }));
    await this.caughtUp();
    if (this.synchronous) {
      await primary.query("ALTER SYSTEM SET synchronous_standby_names = 'standby'");
      await primary.query('SELECT pg_reload_conf()');
    }
    await sleep(NOTICED_MS);
    await this.caughtUp();
  }

  /** Resolves when the standby streams, and has all that the primary has written by now. */
  async caughtUp(): Promise<void> {
    const [{ lsn }] = await this.primary.query('SELECT pg_current_wal_flush_lsn() AS lsn');
    const sql = `SELECT FROM pg_stat_replication WHERE application_name = 'standby' AND state = 'streaming' AND flush_lsn >= '${lsn}'`;
    if (await within(120, async () => (await this.primary.query(sql)).length > 0)) return;
    throw new Error(`The Postgres standby did not catch up within two minutes:\n${this.standby.log().slice(-2000)}`);
  }

  async #startNode(start: (defer: Defer) => Promise<Postgres>): Promise<Node> {
    const { defer, cleanUp } = scope();
    this.defer(cleanUp);
    return { ...(await start(defer)), remove: cleanUp };
  }
}
