/**
 * `ctx.transaction`. The transactions that are waiting share one commit, each under a savepoint, so one that throws is
 * rolled back alone. If one takes the whole commit with it, as a broken deferred constraint does, the others run again.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Lease, Settlement, StoreOptions, Transacted, Transactor } from '../store.js';
import { append } from './append.js';
import { Commit } from './commit.js';
import { Connection, unlessBusy } from './connection.js';
import { CREATE_COMMIT_GUARD, withGuardedConnection } from './guarded-connection.js';
import { findLeases, settle } from './leases.js';

/** Once a commit has held the lock for this long, no more transactions join it. */
const SHARED_MS = 5;

interface Pending {
  lease: Lease;
  work(connection: unknown): Promise<Transacted>;
  /** It was in a commit that failed, so it gets one to itself. */
  alone?: boolean;
  resolve(committed: boolean): void;
  reject(error: unknown): void;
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
      await this.#commitSome();
      // Other processes poll for the lock, and would never find it free.
      if (this.#waiting.length > 0) await sleep(1);
    }
    this.#working = undefined;
  }

  async #commitSome(): Promise<void> {
    const { db } = this;
    /** Those that a failure of the whole commit would undo. */
    const members: Pending[] = [];
    const successes: Settlement[] = [];
    try {
      let next = this.#waiting.shift() as Pending;
      members.push(next);
      // Other handlers share this event loop, so it polls for the lock instead of blocking on it.
      while (!db.tryBegin()) await sleep(1);
      const joinUntil = performance.now() + SHARED_MS;
      for (;;) {
        db.run('SAVEPOINT ns_transaction');
        if (!(await this.#apply(next, successes).catch(next.reject))) {
          members.pop();
          db.run('ROLLBACK TO ns_transaction');
        }
        db.run('RELEASE ns_transaction');
        if (next.alone || this.#waiting.length === 0 || performance.now() >= joinUntil) break;
        next = this.#waiting.shift() as Pending;
        members.push(next);
      }
      this.#write((commit) => settle(commit, successes));
      db.run('COMMIT');
      for (const { resolve } of members) resolve(true);
    } catch (error) {
      this.#runAgain(members, error);
    } finally {
      db.rollBack();
    }
  }

  /** Resolves to true if its writes are to be committed. Otherwise it has been answered, or this rejects. */
  async #apply({ lease: { id, fence }, work, resolve }: Pending, successes: Settlement[]): Promise<boolean> {
    // Nobody else can write while the lock is held, so a fence that holds now still holds at the commit.
    const holds = findLeases(this.db, [{ id, fence }])[0]?.canceled === 0;
    let isApplied = holds && !successes.some((each) => each.fence === fence);
    if (isApplied) {
      const outcome = await withGuardedConnection(this.db, work);
      if (outcome.kind === 'succeed') successes.push({ id, fence, verdict: outcome });
      else isApplied = this.#write((commit) => append(commit, [{ ...outcome, id, fence }]))[0]?.kind === 'written';
    }
    if (!isApplied) resolve(false);
    return isApplied;
  }

  #write<Answer>(statements: (commit: Commit) => Answer): Answer {
    const commit = new Commit(this.db, this.clock());
    const answer = statements(commit);
    commit.saveCounters();
    return answer;
  }

  #runAgain(members: Pending[], error: unknown): void {
    if (members[0]?.alone) members[0].reject(error);
    else this.#waiting.unshift(...members.map((each) => ({ ...each, alone: true })));
  }
}
