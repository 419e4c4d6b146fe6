/** SQLite cannot announce another process's commit, so the writer thread looks for one. */
import type { Hint } from '../store.js';
import type { Connection } from './connection.js';

/** The time between looks, and the least time between hints of work and outcomes. */
const WATCH_MS = 20;
/** Output must reach its readers sooner than that. Only a leased attempt has any, so an idle store needs no hurry. */
const WATCH_LEASED_MS = 5;

const ACTIVITY = 'SELECT outputs, EXISTS (SELECT 1 FROM ns_active_leases) AS leased FROM ns_store';

export class Watcher {
  #timer: NodeJS.Timeout | undefined;
  #version: number | undefined;
  #outputs: number | undefined;
  #leased = false;
  #wrote = false;
  /** Set while another process's commit has had no hint of work and outcomes. */
  #changed = false;
  #hintedAt = 0;

  constructor(
    private readonly db: Connection,
    private readonly send: (hints: Hint[]) => void,
  ) {
    this.#look();
  }

  /** A connection's own commits leave `data_version` as it is, but may begin or end leases. */
  noteOwnCommit(): void {
    this.#wrote = true;
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #look(): void {
    try {
      const hints: Hint[] = this.#findOutput() ? ['output'] : [];
      if (this.#changed && performance.now() - this.#hintedAt >= WATCH_MS - 1) {
        hints.push('work', 'outcome');
        this.#changed = false;
        this.#hintedAt = performance.now();
      }
      if (hints.length > 0) this.send(hints);
    } catch {
      // These are only hints. The next write reports whatever is wrong.
    }
    this.#timer = setTimeout(() => this.#look(), this.#leased || this.#changed ? WATCH_LEASED_MS : WATCH_MS);
  }

  /** Notes what has changed since the last look. True if another process may have appended to an output. */
  #findOutput(): boolean {
    const { data_version: version } = this.db.only<{ data_version: number }>('PRAGMA data_version');
    if (version === this.#version && !this.#wrote) return false;
    const { outputs, leased } = this.db.only<{ outputs: number; leased: number }>(ACTIVITY);
    this.#leased = leased === 1;
    this.#wrote = false;
    if (version === this.#version) return false;

    const isFirstLook = this.#version === undefined;
    const hasOutput = !isFirstLook && outputs !== this.#outputs;
    this.#changed ||= !isFirstLook;
    this.#version = version;
    this.#outputs = outputs;
    return hasOutput;
  }
}
