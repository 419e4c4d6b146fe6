/** Each library's transaction as a `TransactionAdapter`. Statements go through the library, so its logs and checks apply. */
import { invalid } from '../../protocol/errors.js';
import {
  type Drizzle,
  hasMethod,
  type Kysely,
  notATransaction,
  recognize,
  type TransactionAdapter,
} from '../transactions.js';

const UNKNOWN =
  'On Postgres, "transaction" must be a pg client after BEGIN, a Postgres transaction of Drizzle, Kysely, Knex, ' +
  'postgres.js or Prisma, or an object with query(sql, values).';

/** A pool is refused without a query, since the caller's transaction may hold its only connection. */
export function adapt(transaction: unknown): TransactionAdapter {
  const { library, handle } = recognize(transaction);
  switch (library) {
    case 'Drizzle':
      if (!hasMethod(handle, 'execute')) throw invalid(UNKNOWN);
      if (!handle.rollback) throw notATransaction(library);
      return { query: (sql, values) => runInDrizzle(handle, sql, values) };
    case 'Kysely':
      if (!handle.isTransaction) throw notATransaction(library);
      return { query: (sql, values) => runInKysely(handle, sql, values) };
    case 'Knex':
      if (!handle.isTransaction) throw notATransaction(library);
      return { query: (sql, values) => handle.raw(sql.replace(/\$\d+/g, '?'), values) };
    case 'postgres.js':
      if (handle.end) throw notATransaction(library);
      return { query: (sql, values) => handle.unsafe(sql, values) };
    case 'Prisma':
      if (handle.$disconnect) throw notATransaction(library);
      return { query: (sql, values) => handle.$queryRawUnsafe(sql, ...values) };
    default:
      if (!hasMethod(handle, 'query')) throw invalid(UNKNOWN);
      if ('totalCount' in (handle as object)) {
        throw invalid(
          '"transaction" is a Pool, which runs each query on any connection. Pass the client from pool.connect(), after BEGIN.',
        );
      }
      return handle as TransactionAdapter;
  }
}

/** This is the only way to pass parameters without importing Drizzle, and it works with each of its drivers. */
async function runInDrizzle(transaction: Drizzle, sql: string, params: string[]): Promise<object[]> {
  try {
    return await transaction.execute({ getSQL: () => ({ toQuery: () => ({ sql, params }) }) });
  } catch (error) {
    // Drizzle's own message has the statement and the task's input, but not the cause.
    throw (error as Error).cause ?? error;
  }
}

/** A plugin could parse the answer, or rename what is in it. */
function runInKysely(transaction: Kysely, sql: string, parameters: string[]): Promise<{ rows: object[] }> {
  const query = { kind: 'RawNode', sqlFragments: [sql], parameters: [] };
  return transaction.withoutPlugins().executeQuery({ sql, parameters, query, queryId: { queryId: 'raincheck' } });
}

interface Wrapped {
  code?: unknown;
  originalCode?: unknown;
  cause?: Wrapped;
  meta?: { code?: unknown; driverAdapterError?: Wrapped };
}

/** Every code on an error and on what it wraps. Prisma keeps the server's in `meta`, and an adapter's library may in `cause`. */
export function codesIn(error: unknown): unknown[] {
  const { code, cause, meta } = (error ?? {}) as Wrapped;
  return [code, cause?.code, meta?.code, meta?.driverAdapterError?.cause?.originalCode];
}
