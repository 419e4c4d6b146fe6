/** Gives a handler a connection that can write inside the open transaction, and nowhere else. */
import Database from 'better-sqlite3';
import { TaskError } from '../../task/task-error.js';
import type { Connection } from './connection.js';

const ENDS_TRANSACTION =
  'The function given to ctx.transaction ended the transaction, or tried to. Leave COMMIT, ROLLBACK and close to Raincheck.';
const USED_LATE = 'The database and its statements work only inside the ctx.transaction that gave them.';
/** ROLLBACK as a statement's first word, unless it only returns to a savepoint. */
const ROLLS_BACK = /(^|;|\n|\*\/)[^\S\n]*ROLLBACK\b(?<!\bOR\s+ROLLBACK)(?!\s+(TRANSACTION\s+)?TO\b)/i;

/** The driver has no commit hook. But SQLite refuses a COMMIT while a row of this table breaks its foreign key. */
export const CREATE_COMMIT_GUARD = `CREATE TEMP TABLE ns_commit_guard (
  id INTEGER PRIMARY KEY, missing REFERENCES ns_commit_guard DEFERRABLE INITIALLY DEFERRED)`;

export async function withGuardedConnection<Result>(
  db: Connection,
  work: (connection: unknown) => Promise<Result>,
): Promise<Result> {
  db.run('INSERT INTO ns_commit_guard VALUES (1, 0)');
  const guarded = new GuardedConnection(db.database);
  // A ROLLBACK takes the row with it, even if a BEGIN follows.
  const wasEnded = (): boolean => !db.database.inTransaction || db.run('DELETE FROM ns_commit_guard') === 0;
  const result = await Promise.resolve(guarded.database)
    .then(work)
    .finally(() => guarded.end())
    .catch((error: unknown) => {
      // A statement's failure can also end it, but then nothing has been written since.
      throw guarded.saidRollback && wasEnded() ? endedByHandler() : error;
    });
  if (wasEnded()) throw endedByHandler();
  return result;
}

/** A permanent error: a retry would fail the same way, and could repeat any writes that were committed. */
function endedByHandler(): TaskError {
  return new TaskError('handler_error', ENDS_TRANSACTION);
}

export function isEndedByHandler(error: unknown): boolean {
  return error instanceof TaskError && error.message === ENDS_TRANSACTION;
}

class GuardedConnection {
  readonly database: Database.Database;
  saidRollback = false;
  readonly #iterators: Iterator<unknown>[] = [];
  #ended = false;

  constructor(private readonly unguarded: Database.Database) {
    this.database = this.#guard(unguarded);
  }

  /** An unfinished iterator would make the driver refuse both COMMIT and ROLLBACK, and so keep the lock for good. */
  end(): void {
    this.#ended = true;
    for (const iterator of this.#iterators) iterator.return?.();
  }

  #guard<Target extends object>(target: Target): Target {
    return new Proxy(target, {
      get: (_, name, guarded) => {
        const member: unknown = Reflect.get(target, name);
        if (typeof member !== 'function' || name === 'constructor') return member;
        return (...args: unknown[]): unknown => {
          const value = this.#call(target, name, args);
          if (name === 'iterate') this.#iterators.push(value as Iterator<unknown>);
          if (name === 'prepare') return this.#guard(value as object);
          return value === target ? guarded : value;
        };
      },
    });
  }

  #call(target: object, name: string | symbol, args: unknown[]): unknown {
    if (this.#ended) throw new TaskError('handler_error', USED_LATE);
    if (name === 'close' || !this.unguarded.inTransaction) throw endedByHandler();
    const source: unknown = Reflect.get(target, 'source') ?? args[0];
    const sql = typeof source === 'string' ? source : '';
    this.saidRollback ||= ROLLS_BACK.test(sql);
    try {
      return Reflect.apply(Reflect.get(target, name), target, args);
    } catch (error) {
      throw isRefusedCommit(error, sql) ? endedByHandler() : error;
    }
  }
}

function isRefusedCommit(error: unknown, sql: string): boolean {
  const refused = error instanceof Database.SqliteError && error.code === 'SQLITE_CONSTRAINT_FOREIGNKEY';
  return refused && /(^|;)\s*(COMMIT|END)\b/i.test(sql);
}
