import { setTimeout as sleep } from 'node:timers/promises';
import type { Lease, StoreOptions, Transacted, Transactor } from '../store.js';
import { append } from './append.js';
import { Commit } from './commit.js';
import { Connection, unlessBusy } from './connection.js';
import { CREATE_COMMIT_GUARD, withGuardedConnection } from './guarded-connection.js';
import { findLeases, settle } from './leases.js';

export async function openSqliteTransactor(
  path: string,
  { namespace, clock = Date.now }: StoreOptions,
): Promise<Transactor> {
  const db = new Connection(path, namespace);
  while (!unlessBusy(() => db.makeDurable())) await sleep(1);
  while (!unlessBusy(() => db.script(CREATE_COMMIT_GUARD))) await sleep(1);

  async function transact(lease: Lease, work: (connection: unknown) => Promise<Transacted>): Promise<boolean> {
    // Other handlers share this event loop, so it polls for the lock instead of blocking on it.
    while (!db.tryBegin()) await sleep(1);
    try {
      // Nobody else can write while the lock is held, so a fence that holds now still holds at the commit.
      if (findLeases(db, [lease])[0]?.canceled !== 0) return false;
      const outcome = await withGuardedConnection(db, work);
      const commit = new Commit(db, clock());
      const { id, fence } = lease;
      if (outcome.kind === 'succeed') settle(commit, [{ id, fence, verdict: outcome }]);
      else if (append(commit, [{ ...outcome, id, fence }])[0]?.kind !== 'written') return false;
      commit.saveCounters();
      db.run('COMMIT');
      return true;
    } finally {
      db.rollBack();
    }
  }

  // One connection has one transaction at a time.
  let latest: Promise<unknown> = Promise.resolve();
  return {
    exclusive: true,
    transact(lease, work) {
      const result = latest.then(() => transact(lease, work));
      latest = result.catch(() => undefined);
      return result;
    },
    async close() {
      await latest;
      db.database.close();
    },
  };
}
