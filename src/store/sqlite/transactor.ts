/**
 * `ctx.transaction`. The transactions that are waiting share one commit, each under a savepoint, so one that throws is
 * rolled back alone. Each has seen the writes of those before it, so none is answered until the commit has succeeded. If
 * it fails, each runs again by itself, except one that ended the transaction, whose later writes may have been committed.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lease, Settlement, StoreOptions, Transacted, Transactor } from '../store.js';
import { append } from './append.js';
import { Commit } from './commit.js';
import { Connection, unlessBusy } from './connection.js';
import { CREATE_COMMIT_GUARD, isEndedByHandler, withGuardedConnection } from './guarded-connection.js';
import { findLeases, settle } from './leases.js';

/** Once a commit has held the lock for this long, no more transactions join it. */
const SHARED_MS = 5;

/** SQLite keeps one count of broken deferred keys for a whole commit, in which one transaction could hide another's. */
const DEFERRED_KEY = "SELECT 1 FROM sqlite_schema WHERE type = 'table' AND sql LIKE '%INITIALLY%DEFERRED%'";

interface Pending {
  lease: Lease;
  work(connection: unknown): Promise<Transacted>;
  /** It was in a commit that failed, so it gets one to itself. */
  alone?: boolean;
  resolve(committed: boolean): void;
  reject(error: unknown): void;
}

/** A transaction in the open commit, with what it will be told. */
interface Member {
  pending: Pending;
  isApplied?: boolean;
  failure?: { error: unknown };
}

export async function openSqliteTransactor(
  path: string,
  { namespace, clock = Date.now }: StoreOptions,
): Promise<Transactor> {
  const db = new Connection(path, namespace);
  while (!unlessBusy(() => db.makeDurable())) await sleep(1);
  while (!unlessBusy(() => db.script(CREATE_COMMIT_GUARD))) await sleep(1);
  return new SqliteTransactor(db, clock);
}

class SqliteTransactor implements Transactor {
  readonly exclusive = true;
  readonly #waiting: Pending[] = [];
  #working: Promise<void> | undefined;

  constructor(
    private readonly db: Connection,
    private readonly clock: () => number,
  ) {}

  transact(lease: Lease, work: Pending['work']): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ lease, work, resolve, reject });
      this.#working ??= Promise.resolve().then(() => this.#commitAll());
    });
  }

  async close(): Promise<void> {
    await this.#working;
    this.db.database.close();
  }

  async #commitAll(): Promise<void> {
    while (this.#waiting.length > 0) {
      const members: Member[] = [{ pending: this.#waiting.shift() as Pending }];
      try {
        await this.#commit(members).finally(() => this.db.rollBack());
        for (const { pending, isApplied = false, failure } of members)
          if (failure) pending.reject(failure.error);
          else pending.resolve(isApplied);
      } catch (error) {
        for (const { pending, failure = { error } } of members.reverse())
          if (members.length === 1 || isEndedByHandler(failure.error)) pending.reject(failure.error);
          else this.#waiting.unshift({ ...pending, alone: true });
      }
      // Other processes poll for the lock, and would never find it free.
      if (this.#waiting.length > 0) await sleep(1);
    }
    this.#working = undefined;
  }

  /** `members` has the first, and gains the others that join. */
  async #commit(members: Member[]): Promise<void> {
    const { db } = this;
    // Other handlers share this event loop, so it polls for the lock instead of blocking on it.
    while (!db.tryBegin()) await sleep(1);
    const joinUntil = db.one(DEFERRED_KEY) ? Number.NEGATIVE_INFINITY : performance.now() + SHARED_MS;
    const successes: Settlement[] = [];
    for (const member of members) {
      db.run('SAVEPOINT ns_transaction');
      try {
        member.isApplied = await this.#apply(member.pending, successes);
      } catch (error) {
        member.failure = { error };
      }
      if (!member.isApplied) db.run('ROLLBACK TO ns_transaction');
      db.run('RELEASE ns_transaction');
      if (this.#waiting.length > 0 && !member.pending.alone && performance.now() < joinUntil && !this.#defersKeys())
        members.push({ pending: this.#waiting.shift() as Pending });
    }
    this.#write((commit) => settle(commit, successes));
    db.run('COMMIT');
  }

  /** Resolves to true if its writes are to be committed. */
  async #apply({ lease: { id, fence }, work }: Pending, successes: Settlement[]): Promise<boolean> {
    // Nobody else can write while the lock is held, so a fence that holds now still holds at the commit.
    if (findLeases(this.db, [{ id, fence }])[0]?.canceled !== 0 || successes.some((each) => each.fence === fence))
      return false;
    const outcome = await withGuardedConnection(this.db, work);
    if (outcome.kind === 'append')
      return this.#write((commit) => append(commit, [{ ...outcome, id, fence }]))[0]?.kind === 'written';
    successes.push({ id, fence, verdict: outcome });
    return true;
  }

  /** A handler can turn this on, and it then lasts until the commit. */
  #defersKeys(): boolean {
    return this.db.only<{ defer_foreign_keys: number }>('PRAGMA defer_foreign_keys').defer_foreign_keys === 1;
  }

  #write<Answer>(statements: (commit: Commit) => Answer): Answer {
    const commit = new Commit(this.db, this.clock());
    const answer = statements(commit);
    commit.saveCounters();
    return answer;
  }
}
