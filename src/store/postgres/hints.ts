/** Hints between processes. NOTIFY takes a server-wide lock as it commits, so it is never part of a write. */
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { type Hint, PATIENCE_MS } from '../store.js';
import type { Address } from './address.js';
import { HostClient } from './client.js';
import type { Connections } from './connections.js';

/** What follows a write that may have ended an operation. */
export const HINTS: Hint[] = ['work', 'outcome'];
/** A listener ignores any word that it does not know, so a new hint does no harm to an older process. */
const ALL_HINTS: Hint[] = [...HINTS, 'output'];
/** The first hint is sent at once, and those that follow within this long are sent together. */
const COALESCE_MS = 10;
const RECONNECT_MS = 500;
const PING_MS = 5000;
/** Behind a pooler, LISTEN hears nothing, so watchers get every hint this often. */
const POLL_MS = 200;

export class Announcer {
  /** Lets a listener tell its own handle's hints from those of others. */
  readonly name: string = randomUUID();
  readonly #pending = new Set<Hint>();
  #sending = false;

  constructor(
    private readonly connections: Connections,
    private readonly channel: string,
  ) {}

  announce(hints: Hint[]): void {
    for (const hint of hints) this.#pending.add(hint);
    if (!this.#sending) void this.#send();
  }

  async #send(): Promise<void> {
    this.#sending = true;
    // Hints that are announced in the same tick share a NOTIFY.
    await Promise.resolve();
    while (this.#pending.size > 0) {
      const values = [this.channel, [this.name, ...this.#pending].join(' ')];
      this.#pending.clear();
      const sent = this.connections.use((client) => client.query('SELECT pg_notify($1, $2)', values));
      await Promise.all([sent.catch(() => undefined), sleep(COALESCE_MS, undefined, { ref: false })]);
    }
    this.#sending = false;
  }
}

/** Connects once somebody watches, and again whenever the connection is lost. */
export class Listener {
  readonly #watchers: ((hint: Hint) => void)[] = [];
  readonly #closing = new AbortController();

  constructor(
    private readonly address: Address,
    private readonly channel: string,
    private readonly ownName: string,
  ) {}

  watch(watcher: (hint: Hint) => void): void {
    if (this.#watchers.push(watcher) === 1) void this.#keepListening();
  }

  tell(hints: Hint[]): void {
    for (const hint of hints) for (const watcher of this.#watchers) watcher(hint);
  }

  close(): void {
    this.#closing.abort();
  }

  async #keepListening(): Promise<void> {
    const { signal } = this.#closing;
    while (!signal.aborted) {
      const pooled = await this.#listen().catch(() => false);
      while (pooled && (await pause(POLL_MS, signal))) this.tell(ALL_HINTS);
      await pause(RECONNECT_MS, signal);
    }
  }

  /** Lasts as long as its connection. Behind a pooler it returns true at once. */
  async #listen(): Promise<boolean> {
    let latest: pg.Client | undefined;
    let stopWatching: (() => void) | undefined;
    const over = new AbortController();
    const hangUp = (): void => {
      over.abort();
      latest?.connection.stream.destroy();
    };
    this.#closing.signal.addEventListener('abort', hangUp, { signal: over.signal });
    try {
      const client = await this.address.connect((host) => {
        over.signal.throwIfAborted();
        latest = new HostClient(host, { query_timeout: PATIENCE_MS });
        return latest.connect();
      });
      // A primary that has been made read-only keeps its connections, but sends no more hints.
      stopWatching = this.address.onMove(hangUp);
      client.on('error', hangUp).on('notification', ({ payload = '' }) => {
        const words = payload.split(' ');
        if (words[0] !== this.ownName) this.tell(ALL_HINTS.filter((hint) => words.includes(hint)));
      });
      // The process id that a pooler sends at login is not the server's.
      const { rows } = await client.query('SELECT pg_backend_pid() AS pid');
      if (Number(rows[0].pid) !== Reflect.get(client, 'processID')) return true;
      await client.query(`LISTEN ${pg.escapeIdentifier(this.channel)}`);
      // Hints may have been missed while there was no connection.
      this.tell(ALL_HINTS);
      while (await pause(PING_MS, over.signal)) await client.query('');
      return false;
    } finally {
      stopWatching?.();
      hangUp();
    }
  }
}

/** Resolves to false if the signal aborts it. */
function pause(ms: number, signal: AbortSignal): Promise<boolean> {
  return sleep(ms, true, { signal }).catch(() => false);
}
