/** Runs the routines that write. Each carries a deadline on the server's clock, past which it rolls itself back. */
import type pg from 'pg';
import { PATIENCE_MS } from '../store.js';
import { type Connections, callRoutine } from './connections.js';
import { sqlState, TOO_LATE, WRONG_ISOLATION } from './failures.js';
import type { Sighting, Standbys } from './standbys.js';

/** The share of `patienceMs` that is reserved for the commit and for the answer to arrive. */
const COMMIT_SHARE = 0.2;
const MOST_TRIES = 20;
/** Besides our own two: a deadlock, a serialization failure, and a key or id that another writer inserted first. */
const RETRYABLE = [TOO_LATE, WRONG_ISOLATION, '40P01', '40001', '23505'];
/** If this process freezes before its COMMIT, the server ends the session and releases its locks. */
const BEGIN = `BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL idle_in_transaction_session_timeout = ${PATIENCE_MS}`;

/**
 * A repeat writes nothing, so Postgres would not make it wait for a synchronous standby. Yet what it finds may not be
 * there, if the first commit's wait was ended by a cancel or a restart. A row lock is WAL enough to make it wait.
 */
const forceWal = (schema: string): string =>
  `, CASE WHEN pg_current_xact_id_if_assigned() IS NULL THEN (SELECT true FROM ${schema}.store FOR KEY SHARE) END`;

export class Commits {
  /** The server's time less `performance.now()`. It is taken when an answer arrives, so it errs towards early deadlines. */
  #clockOffset = 0;
  /** Set once the database's default has turned out not to be READ COMMITTED. */
  #needsBegin = false;

  constructor(
    private readonly connections: Connections,
    private readonly schema: string,
    private readonly standbys: Standbys,
  ) {}

  /** `mayRepeat` marks a call that can acknowledge what an earlier one wrote. */
  run<Answer>(
    routine: string,
    values: unknown[],
    patienceMs: number = PATIENCE_MS,
    mayRepeat = false,
  ): Promise<Answer> {
    const deadline = performance.now() + patienceMs * (1 - COMMIT_SHARE);
    const commit = async (client: pg.PoolClient, { synchronous }: Sighting): Promise<Answer> => {
      const rest = mayRepeat && synchronous ? forceWal(this.schema) : '';
      for (let tries = 1; ; tries++) {
        try {
          return await this.#call<Answer>(client, routine, [Math.floor(deadline + this.#clockOffset), ...values], rest);
        } catch (error) {
          if (!this.#prepareRetry(error) || tries === MOST_TRIES || performance.now() >= deadline) throw error;
          if (this.#needsBegin) await client.query('ROLLBACK');
        }
      }
    };
    return this.standbys.use(this.connections, commit, patienceMs);
  }

  async setClock(): Promise<void> {
    const read = (client: pg.PoolClient) => callRoutine<number>(client, this.schema, 'clock', [null]);
    this.#syncClock((await this.connections.use(read))[0] as number);
  }

  async #call<Answer>(client: pg.PoolClient, routine: string, values: unknown[], rest: string): Promise<Answer> {
    const explicit = this.#needsBegin;
    if (explicit) await client.query(BEGIN);
    const [answer] = await callRoutine<Answer & { serverTime: number }>(client, this.schema, routine, values, rest);
    this.#syncClock(answer?.serverTime as number);
    if (explicit) await client.query('COMMIT');
    return answer as Answer;
  }

  /** Corrects whatever made the call roll back. Returns false if another try cannot help. */
  #prepareRetry(error: unknown): boolean {
    const state = sqlState(error);
    if (state === TOO_LATE) this.#syncClock(Number((error as pg.DatabaseError).detail));
    if (state === WRONG_ISOLATION) this.#needsBegin = true;
    return RETRYABLE.includes(state);
  }

  #syncClock(serverTime: number): void {
    this.#clockOffset = serverTime - performance.now();
  }
}
