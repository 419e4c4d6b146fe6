/** Accepting on a caller's own connection. `routines/staging.sql` does the work. */
import { invalid } from '../../protocol/errors.js';
import type { Acceptance } from '../store.js';
import type { TransactionAdapter } from '../transactions.js';
import { adapt, codesIn } from './adapters.js';
import { WRONG_ISOLATION } from './failures.js';
import { toAcceptance } from './rows.js';

const NOT_OPEN =
  'The connection given as "transaction" is not in a transaction. Run BEGIN on it first, and await the submit before the transaction ends.';
const ELSEWHERE = "The transaction is on another database than the store's. Connect it to the same one.";
const NO_ROWS =
  'The query(sql, values) of "transaction" must resolve to the rows, or to { rows }, with text left as text.';
const MISTAKES = new Map<unknown, string>([
  ['25P02', 'The transaction has already failed. Roll it back, and begin another.'],
  ['25006', 'The transaction is read-only, so it cannot submit. Begin one that can write.'],
  ['3F000', ELSEWHERE],
  ['42883', ELSEWHERE],
  [
    WRONG_ISOLATION,
    "A submit with a sender, an order, a maxQueued, or a limit for each tenant or key has to see other transactions' commits. Use READ COMMITTED for it.",
  ],
]);

const TRANSACTION_ID = 'pg_current_xact_id()::text';

export interface Staging {
  storeId: string;
  clock: number | null;
  row: object;
}

export interface Staged {
  acceptance: Acceptance;
  transactionId: string;
}

/** Submits in one transaction take turns. That keeps their order, and `pg` warns of queries that overlap. */
const latest = new WeakMap<object, Promise<unknown>>();

export function stage(transaction: unknown, schema: string, staging: Staging): Promise<Staged> {
  const adapter = adapt(transaction);
  const run = (): Promise<Staged> => stageNow(adapter, schema, staging);
  const staged = (latest.get(transaction as object) ?? Promise.resolve()).then(run, run);
  latest.set(transaction as object, staged);
  return staged;
}

/**
 * Two statements share a transaction id only inside one open transaction, so the second statement stages nothing
 * unless its id is the first one's. That holds for any adapter, even if the transaction ends between the two.
 *
 * Every value is sent and read as text, since each library has its own way to encode and parse any other type.
 */
async function stageNow(adapter: TransactionAdapter, schema: string, staging: Staging): Promise<Staged> {
  const transactionId = await selectText(adapter, `SELECT ${TRANSACTION_ID} AS answer`, []);
  if (transactionId === undefined) throw invalid(NO_ROWS);
  const answer = await selectText(
    adapter,
    `SELECT ${schema}.stage($1::text, nullif($2::text, '')::bigint, $3::text::json)::text AS answer
     WHERE ${TRANSACTION_ID} = $4::text`,
    [staging.storeId, String(staging.clock ?? ''), JSON.stringify(staging.row), transactionId],
  );
  if (answer === undefined) throw invalid(NOT_OPEN);
  return { acceptance: toAcceptance(JSON.parse(answer)), transactionId };
}

async function selectText(adapter: TransactionAdapter, sql: string, values: string[]): Promise<string | undefined> {
  let result: Awaited<ReturnType<TransactionAdapter['query']>> | undefined;
  try {
    result = await adapter.query(sql, values);
  } catch (error) {
    const mistake = codesIn(error).find((code) => MISTAKES.has(code));
    throw mistake ? invalid(MISTAKES.get(mistake) as string, error) : error;
  }
  const rows: unknown = Array.isArray(result) ? result : (result as { rows?: unknown } | undefined)?.rows;
  if (!Array.isArray(rows)) throw invalid(NO_ROWS);
  if (rows.length === 0) return undefined;
  // The column is read by position, since a library may be set to rename columns.
  const [text] = Object.values(rows[0] ?? {});
  if (typeof text !== 'string') throw invalid(NO_ROWS);
  return text;
}
