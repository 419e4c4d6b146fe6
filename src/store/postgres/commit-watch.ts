/**
 * Tells when callers' transactions commit, so that a hint can follow. A NOTIFY inside them would slow their commits, and
 * most libraries do not say when they commit, so this polls the server, soon after a submit and then with backoff.
 */
import type { Connections } from './connections.js';

const FIRST_POLL_MS = 5;
const SLOWEST_POLL_MS = 200;
const ENDED = `SELECT id, pg_xact_status(id::xid8) AS status FROM unnest($1::text[]) id
  WHERE pg_xact_status(id::xid8) IS DISTINCT FROM 'in progress'`;

export class CommitWatch {
  readonly #open = new Set<string>();
  #pauseMs = FIRST_POLL_MS;
  #timer: NodeJS.Timeout | undefined;
  #isPolling = false;

  constructor(
    private readonly connections: Connections,
    private readonly onCommit: () => void,
  ) {}

  add(transactionId: string): void {
    this.#open.add(transactionId);
    const isDueSoon = this.#timer !== undefined && this.#pauseMs === FIRST_POLL_MS;
    this.#pauseMs = FIRST_POLL_MS;
    if (!isDueSoon && !this.#isPolling) this.#pollLater();
  }

  #pollLater(): void {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => void this.#poll(), this.#pauseMs).unref();
  }

  async #poll(): Promise<void> {
    this.#timer = undefined;
    this.#isPolling = true;
    this.#pauseMs = Math.min(2 * this.#pauseMs, SLOWEST_POLL_MS);
    try {
      const { rows } = await this.connections.use((client) => client.query(ENDED, [[...this.#open]]));
      for (const { id } of rows) this.#open.delete(id);
      if (rows.some(({ status }) => status !== 'aborted')) this.onCommit();
    } catch {
      // Hints may be lost: workers also poll.
      this.#open.clear();
    }
    this.#isPolling = false;
    if (this.#open.size > 0) this.#pollLater();
  }
}
