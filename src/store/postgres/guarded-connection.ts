/** The connection that a handler gets. It works only inside the open transaction, and cannot end that transaction. */
import type pg from 'pg';
import { TaskError } from '../../task/task-error.js';
import { HANDLER_COMMITTED, sqlState } from './failures.js';

const ENDS_TRANSACTION =
  'The function given to ctx.transaction ended the transaction, or tried to. Leave COMMIT, ROLLBACK, release and end to Raincheck.';
const USED_LATE = 'The client works only inside the ctx.transaction that gave it.';
const NO_SUCH_CURSOR = '34000';

/**
 * The guard is a WITH HOLD cursor whose query fails. A COMMIT has to run that query, and so fails too. A ROLLBACK drops
 * the cursor, even if a BEGIN follows, and then `CLOSE_GUARD` fails.
 */
export function openGuard(schema: string): string {
  return `DECLARE raincheck_latch CURSOR WITH HOLD FOR SELECT ${schema}.refuse_commit()`;
}
export const CLOSE_GUARD = 'CLOSE raincheck_latch';

/** The error is permanent: a retry would fail the same way, and could repeat writes that were committed. */
function endedByHandler(): TaskError {
  return new TaskError('handler_error', ENDS_TRANSACTION);
}

export function explainGuard(error: unknown): unknown {
  return sqlState(error) === NO_SUCH_CURSOR ? endedByHandler() : error;
}

/** Resolves once the queries that `work` did not await have run too. */
export async function withGuardedConnection<Result>(
  client: pg.PoolClient,
  work: (connection: unknown) => Promise<Result>,
): Promise<Result> {
  const guarded = new GuardedConnection(client);
  try {
    const result = await work(guarded.client);
    await guarded.end();
    return result;
  } catch (error) {
    // An ORM wraps what its queries throw, which would hide the cause and have the attempt retried.
    throw guarded.triedToCommit ? endedByHandler() : error;
  } finally {
    guarded.revoke();
  }
}

class GuardedConnection {
  readonly client: pg.PoolClient;
  /** Queries go one at a time, so that none is sent behind a ROLLBACK. */
  #latest: Promise<unknown> = Promise.resolve();
  #over = false;
  #revoked = false;
  triedToCommit = false;

  constructor(private readonly raw: pg.PoolClient) {
    const refuse = (): never => {
      throw endedByHandler();
    };
    const guarded: Record<string | symbol, unknown> = { query: this.#query, release: refuse, end: refuse };
    this.client = new Proxy(raw, { get: (_, name) => (Object.hasOwn(guarded, name) ? guarded : raw)[name as never] });
  }

  async end(): Promise<void> {
    this.#over = true;
    await this.#latest;
    this.#check();
  }

  revoke(): void {
    this.#over = true;
    this.#revoked = true;
  }

  #check(): void {
    if (this.#revoked) throw new TaskError('handler_error', USED_LATE);
    if (this.triedToCommit || this.raw.getTransactionStatus() === 'I') throw endedByHandler();
  }

  readonly #query = (...args: unknown[]): unknown => {
    if (this.#over) throw new TaskError('handler_error', USED_LATE);
    // A cursor or a stream is given back as it is, and reports through its own events.
    const streams = typeof (args[0] as Partial<pg.Submittable> | undefined)?.submit === 'function';
    const callback =
      !streams && typeof args.at(-1) === 'function' ? (args.pop() as (...of: unknown[]) => void) : undefined;
    const result = this.#latest.then(() => this.#send(args));
    this.#latest = result.catch(() => undefined);
    if (!callback) return streams ? args[0] : result;
    result.then((value) => callback(null, value), callback);
    return undefined;
  };

  async #send(args: unknown[]): Promise<unknown> {
    this.#check();
    try {
      return await Reflect.apply(this.raw.query, this.raw, args);
    } catch (error) {
      // The driver reports an error before it learns the transaction's new status. An empty query waits for that.
      if (sqlState(error)) await this.raw.query('').catch(() => undefined);
      this.triedToCommit ||= sqlState(error) === HANDLER_COMMITTED;
      throw this.triedToCommit ? endedByHandler() : error;
    }
  }
}
