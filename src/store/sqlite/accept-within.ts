import type Database from 'better-sqlite3';
import { invalid, messageOf } from '../../protocol/errors.js';
import { toAcceptances } from '../runs.js';
import type { Acceptance, Submission } from '../store.js';
import { accept } from './accept.js';
import { databaseOf, requireTransaction } from './callers-database.js';
import { Commit } from './commit.js';
import { Connection, outageAsUnavailable } from './connection.js';

/** Accepts on callers' own connections to the store's file. */
export class CallerConnections {
  readonly #known = new WeakMap<object, Connection>();

  constructor(
    private readonly namespace: string,
    private readonly storeId: string,
  ) {}

  async accept(transaction: unknown, submission: Submission, now: number): Promise<Acceptance> {
    const database = await databaseOf(transaction);
    requireTransaction(database);
    try {
      const db = this.#lock(database);
      // Inside a transaction this is a savepoint, so a failure leaves the caller's own writes as they were.
      return database.transaction(() => {
        const commit = new Commit(db, now);
        const [acceptance] = toAcceptances([submission], accept(commit, [submission]));
        commit.saveCounters();
        return acceptance as Acceptance;
      })();
    } catch (error) {
      throw outageAsUnavailable(error);
    }
  }

  /**
   * Knex and Kysely begin without the write lock. SQLite waits for it only if the transaction has not read yet, so the
   * first statement is a write.
   */
  #lock(database: Database.Database): Connection {
    const db = this.#known.get(database) ?? new Connection(database, this.namespace);
    const elsewhere = (): Error =>
      invalid(`The transaction is on ${database.name}, which is not the store. Give both the same file.`);
    try {
      db.run('DELETE FROM ns_store WHERE false');
    } catch (error) {
      throw messageOf(error).startsWith('no such table') ? elsewhere() : error;
    }
    if (!this.#known.has(database) && !db.one('SELECT 1 FROM ns_store WHERE id = ?', this.storeId)) throw elsewhere();
    this.#known.set(database, db);
    return db;
  }
}
