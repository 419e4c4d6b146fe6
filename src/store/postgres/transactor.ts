/** `ctx.transaction`. Nothing of Raincheck's is locked until the handler's work is done, and then only until the commit. */
import pg from 'pg';
import { RaincheckError } from '../../protocol/errors.js';
import type { Lease, StoreOptions, Success, Transactor } from '../store.js';
import { addressOf } from './address.js';
import { Connections } from './connections.js';
import { READ_ONLY, sqlState } from './failures.js';
import { explainLatch, LIFT_LATCH, lend, setLatch } from './guarded-connection.js';
import { Announcer } from './hints.js';
import { LEASE_LOST } from './routines/define.js';
import { settlementRow } from './rows.js';

/** The most transactions that one handler process has open. The rest wait their turn, however long that takes. */
const AT_ONCE = 8;

export async function openPostgresTransactor(url: string, { namespace, clock }: StoreOptions): Promise<Transactor> {
  const schema = pg.escapeIdentifier(namespace);
  // One more, for the hints.
  const connections = new Connections(addressOf(url), { max: AT_ONCE + 1, allowExitOnIdle: true });
  const announcer = new Announcer(connections, namespace);

  /** After a switchover, each idle connection may still be to the old primary. A new one finds the new primary. */
  async function begin(): Promise<pg.PoolClient> {
    const statements = `BEGIN ISOLATION LEVEL READ COMMITTED; SELECT ${schema}.require_writable(); ${setLatch(schema)}`;
    for (let dropped = 0; ; dropped++) {
      const client = await connections.take();
      const isWritable = client.query(statements).then(Boolean, (error: unknown) => {
        if (sqlState(error) !== READ_ONLY || dropped > AT_ONCE) throw error;
        return false;
      });
      let hasBegun = false;
      try {
        hasBegun = await connections.within(isWritable);
        if (hasBegun) return client;
      } finally {
        if (!hasBegun) client.release(true);
      }
    }
  }

  async function commit(client: pg.PoolClient, { id, fence }: Lease, verdict: Success): Promise<void> {
    await client.query("SELECT set_config('raincheck.settlement', $1, true), set_config('raincheck.clock', $2, true)", [
      JSON.stringify(settlementRow({ id, fence, verdict }, 0)),
      String(clock?.() ?? ''),
    ]);
    // One message, so that no lock of ours waits on this process. The user's deferred checks may be slow, and go first.
    await client.query(`${LIFT_LATCH}; SET CONSTRAINTS ALL IMMEDIATE; SELECT ${schema}.settle_within(); COMMIT`);
  }

  async function transact(lease: Lease, work: (connection: unknown) => Promise<Success>): Promise<boolean> {
    const client = await begin();
    let reusable = true;
    try {
      const verdict = await lend(client, work);
      await connections.within(commit(client, lease, verdict)).catch((error) => Promise.reject(explainLatch(error)));
      for (const hint of ['work', 'outcome'] as const) announcer.announce(hint);
      return true;
    } catch (error) {
      // Closing the connection rolls back too, and needs no answer from a server that is away.
      const away = error instanceof RaincheckError && error.code === 'unavailable';
      reusable = !away && (await connections.within(client.query('ROLLBACK')).then(Boolean, () => false));
      if (sqlState(error) === LEASE_LOST) return false;
      throw error;
    } finally {
      client.release(!reusable);
    }
  }

  let open = 0;
  const waiting: (() => void)[] = [];
  return {
    exclusive: false,
    async transact(lease, work) {
      if (++open > AT_ONCE) await new Promise<void>((resolve) => waiting.push(resolve));
      return transact(lease, work).finally(() => {
        open--;
        waiting.shift()?.();
      });
    },
    close: () => connections.close(),
  };
}
