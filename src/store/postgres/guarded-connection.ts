/** Lends a connection to a handler, which can then write inside the open transaction and nowhere else. */
import type pg from 'pg';
import { TaskError } from '../../task/task-error.js';
import { sqlState } from './failures.js';
import { HANDLER_COMMITTED } from './routines/define.js';

const ENDS_TRANSACTION =
  'The function given to ctx.transaction ended the transaction, or tried to. Leave COMMIT, ROLLBACK, release and end to Raincheck.';
const USED_LATE = 'The client works only inside the ctx.transaction that gave it.';
const NO_SUCH_CURSOR = '34000';

/** A COMMIT has to run a held cursor to its end, and this one fails. A ROLLBACK takes it away, even if a BEGIN follows. */
export function setLatch(schema: string): string {
  return `DECLARE raincheck_latch CURSOR WITH HOLD FOR SELECT ${schema}.refuse_commit()`;
}
export const LIFT_LATCH = 'CLOSE raincheck_latch';

/** No retry would mend it, and one could repeat whatever got out. */
function endedByHandler(): TaskError {
  return new TaskError('handler_error', ENDS_TRANSACTION);
}

export function explainLatch(error: unknown): unknown {
  return sqlState(error) === NO_SUCH_CURSOR ? endedByHandler() : error;
}

/** Resolves once the queries that `work` did not await have run too. */
export async function lend<Result>(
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

  constructor(private readonly lent: pg.PoolClient) {
    const refuse = (): never => {
      throw endedByHandler();
    };
    const guarded: Record<string | symbol, unknown> = { query: this.#query, release: refuse, end: refuse };
    this.client = new Proxy(lent, { get: (_, name) => (Object.hasOwn(guarded, name) ? guarded : lent)[name as never] });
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
    if (this.triedToCommit || this.lent.getTransactionStatus() === 'I') throw endedByHandler();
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
      return await Reflect.apply(this.lent.query, this.lent, args);
    } catch (error) {
      // The driver reports an error before it hears what state that left the transaction in.
      if (sqlState(error)) await this.lent.query('').catch(() => undefined);
      this.triedToCommit ||= sqlState(error) === HANDLER_COMMITTED;
      throw this.triedToCommit ? endedByHandler() : error;
    }
  }
}
