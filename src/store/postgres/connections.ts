/** A pool, and calls of the routines through it. Nothing relies on a session, so a pooler may stand in between. */
import pg from 'pg';
import { RaincheckError } from '../../protocol/errors.js';
import { PATIENCE_MS } from '../store.js';
import type { Address, Host } from './address.js';
import { HostClient } from './client.js';
import { explain, unavailable } from './failures.js';

/** Returns the JSON in each of a routine's rows. It is fetched as text, since a program can change `pg`'s parsers. */
export async function callRoutine<Row>(
  client: pg.ClientBase,
  schema: string,
  name: string,
  values: unknown[],
  /** SQL that follows the routine's column. */
  rest = '',
): Promise<Row[]> {
  const places = values.map((_, index) => `$${index + 1}`);
  const { rows } = await client.query(`SELECT ${schema}.${name}(${places})::text AS json${rest}`, values);
  return rows.map(({ json }) => JSON.parse(json));
}

type PoolOptions = Pick<pg.PoolConfig, 'max' | 'allowExitOnIdle'>;

function poolFor(host: Host, options: PoolOptions): pg.Pool {
  class Client extends HostClient {
    constructor() {
      super(host);
    }
  }
  const connectionTimeoutMillis = Math.min(host.connectTimeoutMs, PATIENCE_MS);
  // The pool drops a connection that breaks while it is idle, so the error needs no handling.
  return new pg.Pool({ ...options, Client, connectionTimeoutMillis }).on('error', () => undefined);
}

export class Connections {
  /** One for each host. Only the current host's is used, and the others' connections close as they idle. */
  readonly #pools: Map<Host, pg.Pool>;
  #closed = false;

  constructor(
    private readonly address: Address,
    options: PoolOptions,
  ) {
    this.#pools = new Map(address.hosts.map((host) => [host, poolFor(host, options)]));
  }

  async take(): Promise<pg.PoolClient> {
    if (this.#closed) throw new RaincheckError('unavailable', 'The store has been closed.');
    return this.address
      .connect((host) => (this.#pools.get(host) as pg.Pool).connect())
      .catch((error: unknown) => Promise.reject(unavailable(this.address, error)));
  }

  /** Runs `work` on a connection, or rejects as `unavailable` after `patienceMs`. `work` never begins later than that. */
  async use<Value>(work: (client: pg.PoolClient) => Promise<Value>, patienceMs: number = PATIENCE_MS): Promise<Value> {
    const taking = this.take();
    const giveUpAt = performance.now() + patienceMs;
    const client = await this.within(taking, patienceMs).catch((error: unknown) => {
      taking.then((late) => late.release()).catch(() => undefined);
      throw error;
    });
    try {
      const value = await this.within(work(client), giveUpAt - performance.now());
      client.release();
      return value;
    } catch (error) {
      client.release(error instanceof RaincheckError || client.getTransactionStatus() !== 'I');
      throw error;
    }
  }

  /** Waits for the driver for no longer than `ms`, and explains its failure. */
  within<Value>(step: Promise<Value>, ms: number = PATIENCE_MS): Promise<Value> {
    return new Promise((resolve, reject) => {
      // If this process stalled, the answer may already be in the socket, so I/O gets one more turn.
      const giveUp = () => setImmediate(() => reject(unavailable(this.address, new Error('no answer in time'))));
      const timer = setTimeout(giveUp, ms);
      step
        .then(resolve, (error: unknown) =>
          reject(error instanceof RaincheckError ? error : explain(this.address, error)),
        )
        .finally(() => clearTimeout(timer));
    });
  }

  async close(): Promise<void> {
    if (this.#closed) return;
    this.#closed = true;
    await this.within(Promise.all([...this.#pools.values()].map((pool) => pool.end()))).catch(() => undefined);
  }
}
