/** Finds the `better-sqlite3` database behind a caller's transaction. The synchronous accept needs it. */
import Database from 'better-sqlite3';
import { invalid } from '../../protocol/errors.js';
import { notATransaction, recognize } from '../transactions.js';

const AWAIT_IT =
  'Run BEGIN IMMEDIATE, await the submit, and then COMMIT: db.transaction(fn) commits without waiting for it.';

export async function databaseOf(transaction: unknown): Promise<unknown> {
  const { library, handle } = recognize(transaction);
  switch (library) {
    case 'Knex':
      if (!handle.isTransaction) throw notATransaction(library);
      if (handle.client.driverName !== 'better-sqlite3') {
        throw invalid('On SQLite, a Knex transaction needs the client "better-sqlite3", on the file of the store.');
      }
      // Its connection may be in another transaction by now.
      if (handle.isCompleted()) throw invalid('The Knex transaction has ended. Await the submit inside it.');
      return handle.client.acquireConnection();
    case 'Drizzle':
      if (handle.$client) return handle.$client;
      throw invalid(`On SQLite, pass Drizzle's db over better-sqlite3 as "transaction", and not a tx. ${AWAIT_IT}`);
    case 'Kysely':
      throw invalid(
        'On SQLite, Kysely does not show its connection. Inside its transaction, pass the better-sqlite3 database that ' +
          'you gave to SqliteDialect as "transaction".',
      );
    case 'Prisma':
    case 'postgres.js':
      throw invalid(`A transaction of ${library} can be joined only where --store is the same Postgres database.`);
    default:
      return handle;
  }
}

export function requireTransaction(database: unknown): asserts database is Database.Database {
  if ((database as Partial<Database.Database> | undefined)?.inTransaction !== true) {
    throw invalid(`On SQLite, "transaction" is a better-sqlite3 database with a transaction open. ${AWAIT_IT}`);
  }
  // A file's locks belong to the process, so two copies of SQLite in one process would both write at once.
  if (!(database instanceof Database)) {
    throw invalid(
      "The transaction comes from another copy of better-sqlite3 than Raincheck's, and two in one process can corrupt " +
        'the store. Install the version that "npm ls better-sqlite3" shows under raincheck, and run: npm dedupe',
    );
  }
}
