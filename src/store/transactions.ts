/** What a submit's `transaction` can be. We import none of these libraries, so each is recognized by its shape. */
import { invalid, type RaincheckError } from '../protocol/errors.js';

/**
 * Runs one statement inside an open Postgres transaction. `sql` has the placeholders `$1`, `$2` and so on, in order
 * and once each. Every value is a string, and so is the one column of the answer.
 */
export interface TransactionAdapter {
  query(sql: string, values: string[]): PromiseLike<readonly object[] | { rows: readonly object[] }>;
}

export interface Drizzle {
  /** Only the database has this. */
  $client?: unknown;
  /** Only a transaction has this. */
  rollback?: unknown;
  execute(query: { getSQL(): { toQuery(): { sql: string; params: string[] } } }): PromiseLike<object[]>;
}

export interface Kysely {
  isTransaction: boolean;
  withoutPlugins(): Kysely;
  executeQuery(query: object): Promise<{ rows: object[] }>;
}

export interface Knex {
  isTransaction?: boolean;
  isCompleted(): boolean;
  client: { driverName: string; acquireConnection(): Promise<unknown> };
  raw(sql: string, values: string[]): PromiseLike<{ rows: object[] }>;
}

interface PostgresJs {
  /** Only the pool has this. */
  end?: unknown;
  unsafe(sql: string, values: string[]): PromiseLike<object[]>;
}

export interface Prisma {
  /** Only the client has this. */
  $disconnect?: unknown;
  $queryRawUnsafe(sql: string, ...values: string[]): PromiseLike<object[]>;
}

type Recognized =
  | { library: 'Drizzle'; handle: Drizzle }
  | { library: 'Kysely'; handle: Kysely }
  | { library: 'Knex'; handle: Knex }
  | { library: 'postgres.js'; handle: PostgresJs }
  | { library: 'Prisma'; handle: Prisma }
  | { library: undefined; handle: unknown };

/** A method that only this library's objects have. Prisma is tried first, since a user's models add methods to it. */
const MARKS = [
  ['Prisma', '$queryRawUnsafe'],
  ['Drizzle', '$with'],
  ['Kysely', 'withoutPlugins'],
  ['Knex', 'queryBuilder'],
  ['postgres.js', 'unsafe'],
] as const;

export function recognize(handle: unknown): Recognized {
  const library = MARKS.find(([, method]) => hasMethod(handle, method))?.[0];
  return { library, handle } as Recognized;
}

export function hasMethod(value: unknown, name: string): boolean {
  return typeof (value as Record<string, unknown> | undefined)?.[name] === 'function';
}

const HOW_TO_BEGIN = {
  Drizzle: 'the tx of db.transaction(async (tx) => …)',
  Kysely: 'the trx of db.transaction().execute(async (trx) => …)',
  Knex: 'the trx of knex.transaction(async (trx) => …)',
  'postgres.js': 'the tx of sql.begin(async (tx) => …)',
  Prisma: 'the tx of prisma.$transaction(async (tx) => …)',
};

export function notATransaction(library: keyof typeof HOW_TO_BEGIN): RaincheckError {
  return invalid(`"transaction" is ${library}'s database object, not a transaction. Pass ${HOW_TO_BEGIN[library]}.`);
}
