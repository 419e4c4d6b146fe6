import Database from 'better-sqlite3';
import { messageOf, RaincheckError } from '../../protocol/errors.js';
import { openDatabase } from './driver.js';

interface Prepared {
  statement: Database.Statement;
  columns: string[];
}

/** The most rows that `runFor` puts in one statement. It prepares a statement for each number up to this. */
const MOST_ROWS = 32;

/** Runs one short step of a long read, in its own snapshot and its own turn of the event loop. */
export type ReadStep = <Value>(statements: (db: Connection) => Value) => Promise<Value>;

/** The driver builds an array much faster than an object. */
function toRow<Row>(columns: string[], cells: unknown): Row {
  const row: Record<string, unknown> = {};
  for (let index = 0; index < columns.length; index++) row[columns[index] as string] = (cells as unknown[])[index];
  return row as Row;
}

/**
 * SQLite plans a statement again on every bind of a bare parameter that is a LIMIT, or that is in a comparison which
 * could match a partial index. Turning the parameter into an expression keeps the first plan.
 */
function withStablePlan(sql: string): string {
  return sql.replace(/LIMIT (?=[?@])/g, 'LIMIT 0 + ').replace(/([=<>] )(?=[?@])/g, '$1+');
}

/** A connection whose SQL names tables as `ns_table`, so that namespaces and the user's own tables can share a file. */
export class Connection {
  readonly database: Database.Database;
  readonly #statements = new Map<string, Prepared>();
  readonly #sized = new Map<string, string[]>();
  #synced = true;

  /** A connection that is opened by path never waits for a lock, since only the caller knows whether it may block. */
  constructor(
    source: string | Database.Database,
    readonly namespace: string,
  ) {
    this.database = typeof source === 'string' ? openDatabase(source) : source;
  }

  /** Every commit is on the disk before it returns. `fullfsync` makes that so on macOS too. */
  makeDurable(): void {
    // Only an empty file can be given this at no cost. See `shrinker.ts`.
    if (this.database.pragma('page_count', { simple: true }) === 0) this.database.pragma('auto_vacuum = INCREMENTAL');
    this.database.exec(`
      PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;
      PRAGMA temp_store = MEMORY; PRAGMA wal_autocheckpoint = 4000; PRAGMA journal_size_limit = 67108864`);
  }

  /** A commit that is not synced can be lost to a power cut, until a later commit is synced. */
  syncCommits(synced: boolean): void {
    if (synced !== this.#synced) this.database.exec(`PRAGMA synchronous = ${synced ? 'FULL' : 'NORMAL'}`);
    this.#synced = synced;
  }

  script(sql: string): void {
    this.database.exec(this.#qualify(sql));
  }

  run(sql: string, ...values: unknown[]): number {
    return this.#prepare(sql).statement.run(...values).changes;
  }

  /**
   * Runs a statement for many rows, since a call of the driver costs as much as the row that it writes. `(ROWS)` stands
   * for their VALUES, and follows the `shared` parameters. Use OR FAIL, which spares SQLite a statement journal.
   */
  runFor(sql: string, shared: unknown[], rows: unknown[][]): void {
    for (let from = 0; from < rows.length; from += MOST_ROWS) {
      const some = rows.slice(from, from + MOST_ROWS);
      const values = [...shared];
      for (const row of some) values.push(...row);
      const bySize = this.#sized.get(sql) ?? (this.#sized.set(sql, []).get(sql) as string[]);
      bySize[some.length] ??= sql.replace('(ROWS)', `(VALUES ${some.map((row) => `(${row.map(() => '?')})`)})`);
      this.#prepare(bySize[some.length] as string).statement.run(values);
    }
  }

  one<Row>(sql: string, ...values: unknown[]): Row | undefined {
    const { statement, columns } = this.#prepare(sql);
    const cells = statement.get(...values);
    return cells === undefined ? undefined : toRow<Row>(columns, cells);
  }

  /** For a query that always has a row. */
  only<Row>(sql: string, ...values: unknown[]): Row {
    return this.one<Row>(sql, ...values) as Row;
  }

  all<Row>(sql: string, ...values: unknown[]): Row[] {
    const { statement, columns } = this.#prepare(sql);
    return statement.all(...values).map((cells) => toRow<Row>(columns, cells));
  }

  *each<Row>(sql: string, ...values: unknown[]): Iterable<Row> {
    const { statement, columns } = this.#prepare(sql);
    for (const cells of statement.iterate(...values)) yield toRow<Row>(columns, cells);
  }

  /** Takes the write lock, or returns false at once if another connection has it. */
  tryBegin(): boolean {
    return unlessBusy(() => this.run('BEGIN IMMEDIATE'));
  }

  rollBack(): void {
    if (this.database.inTransaction) this.run('ROLLBACK');
  }

  #prepare(sql: string): Prepared {
    let prepared = this.#statements.get(sql);
    if (!prepared) {
      const statement = this.database.prepare(withStablePlan(this.#qualify(sql)));
      // A caller's own connection may default to BigInts.
      statement.safeIntegers(false);
      const columns = statement.reader ? statement.raw().columns() : [];
      prepared = { statement, columns: columns.map(({ name }) => name) };
      this.#statements.set(sql, prepared);
    }
    return prepared;
  }

  #qualify(sql: string): string {
    return sql.replace(/\bns_(\w+)/g, `"${this.namespace}_$1"`);
  }
}

/** Runs a step, and returns false if it met a lock. */
export function unlessBusy(step: () => void): boolean {
  try {
    step();
    return true;
  } catch (error) {
    if (error instanceof Database.SqliteError && error.code.startsWith('SQLITE_BUSY')) return false;
    throw error;
  }
}

/** Turns trouble with the file or the disk, as opposed to a fault of ours, into `unavailable`. */
export function outageAsUnavailable(error: unknown): unknown {
  const outage = /^SQLITE_(BUSY|FULL|IOERR|CANTOPEN|READONLY|NOMEM|PROTOCOL)/;
  if (!(error instanceof Database.SqliteError && outage.test(error.code))) return error;
  return new RaincheckError('unavailable', `The SQLite store cannot be used now (${messageOf(error)}). Try again.`);
}
