/** `ctx.transaction`. Nothing of Raincheck's is locked until the handler's work is done, and then only until the commit. */
import pg from 'pg';
import { isOutage } from '../../protocol/errors.js';
import { type Lease, PATIENCE_MS, type StoreOptions, type Transacted, type Transactor } from '../store.js';
import { addressOf } from './address.js';
import { Connections } from './connections.js';
import { LEASE_LOST, READ_ONLY, sqlState } from './failures.js';
import { CLOSE_GUARD, explainGuard, openGuard, withGuardedConnection } from './guarded-connection.js';
import { Announcer, HINTS } from './hints.js';
import { appendRows, settlementRow } from './rows.js';
import { type Sighting, Standbys } from './standbys.js';

/** The most transactions that one handler process has open. The rest wait their turn, however long that takes. */
const AT_ONCE = 8;

export async function openPostgresTransactor(url: string, { namespace, clock }: StoreOptions): Promise<Transactor> {
  const schema = pg.escapeIdentifier(namespace);
  const address = addressOf(url);
  // The extra connection sends hints, and asks after the standbys.
  const connections = new Connections(address, { max: AT_ONCE + 1, allowExitOnIdle: true });
  const standbys = new Standbys(connections, address, schema);
  const announcer = new Announcer(connections, namespace);

  /** After a switchover, each idle connection may still be to the old primary. A new one finds the new primary. */
  async function begin(): Promise<{ client: pg.PoolClient; seen: Sighting }> {
    const sql = `BEGIN ISOLATION LEVEL READ COMMITTED; SELECT ${schema}.require_writable(); ${openGuard(schema)}`;
    await standbys.catchUp(PATIENCE_MS);
    for (let dropped = 0; ; dropped++) {
      const client = await connections.take();
      const beginning = Promise.resolve(standbys.recent() ?? standbys.look(client))
        .then((seen) => client.query(sql).then(() => seen))
        .catch((error: unknown) => {
          if (sqlState(error) !== READ_ONLY || dropped > AT_ONCE) throw error;
          return undefined;
        });
      let seen: Sighting | undefined;
      try {
        seen = await connections.within(beginning);
        if (seen) return { client, seen };
      } finally {
        if (!seen) client.release(true);
      }
    }
  }

  async function commit(client: pg.PoolClient, { id, fence }: Lease, done: Transacted): Promise<void> {
    const [setting, row, routine] =
      done.kind === 'append'
        ? ['raincheck.append', appendRows([{ ...done, id, fence }])[0], 'append_within']
        : ['raincheck.settlement', settlementRow({ id, fence, verdict: done }, 0), 'settle_within'];
    await client.query("SELECT set_config($1, $2, true), set_config('raincheck.clock', $3, true)", [
      setting,
      JSON.stringify(row),
      String(clock?.() ?? ''),
    ]);
    // This is one message, so a stall in this process cannot leave our locks held. The user's deferred constraints may
    // be slow, so they are checked before we take those locks.
    await client.query(`${CLOSE_GUARD}; SET CONSTRAINTS ALL IMMEDIATE; SELECT ${schema}.${routine}(); COMMIT`);
  }

  async function transact(lease: Lease, work: (connection: unknown) => Promise<Transacted>): Promise<boolean> {
    const { client, seen } = await begin();
    let reusable = true;
    try {
      const done = await withGuardedConnection(client, work);
      await connections.within(commit(client, lease, done)).catch((error) => Promise.reject(explainGuard(error)));
      await standbys.confirm(seen, PATIENCE_MS);
      if (done.kind !== 'append') announcer.announce(HINTS);
      return true;
    } catch (error) {
      // Closing the connection rolls back too, and needs no answer from a server that is down.
      const isDown = isOutage(error);
      reusable = !isDown && (await connections.within(client.query('ROLLBACK')).then(Boolean, () => false));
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
