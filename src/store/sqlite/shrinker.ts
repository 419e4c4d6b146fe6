/** Gives the space of deleted rows back to the disk, in steps so short that other writers hardly wait. */
import { type Connection, unlessBusy } from './connection.js';
import { OWN_TABLES } from './migrate.js';

/** A file shrinks once this share of it is free, and at least `MIN_FREE_PAGES`. Less would soon be used again. */
const FREE_SHARE = 0.25;
const MIN_FREE_PAGES = 2000;
const STEP_PAGES = 250;
/** A rebuild holds the lock while it copies the pages in use, so it waits until they are this few. */
const MAX_REBUILT_PAGES = 8000;
const INCREMENTAL = 2;
const PAUSE_AFTER_FAILURE_MS = 60_000;

const TABLES = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'";

export class Shrinker {
  #isShrinking = false;
  #pausedUntil = 0;

  constructor(private readonly db: Connection) {}

  /** Call this outside a transaction. It returns true if there is more to give back. */
  step(): boolean {
    try {
      // Another connection may have the lock, and then the next sweep tries again.
      return performance.now() >= this.#pausedUntil && unlessBusy(() => this.#step()) && this.#isShrinking;
    } catch {
      // The disk may be too full for a rebuild. The next write reports any fault.
      this.#pausedUntil = performance.now() + PAUSE_AFTER_FAILURE_MS;
      return false;
    }
  }

  #step(): void {
    const free = this.#read('freelist_count');
    const pages = this.#read('page_count');
    this.#isShrinking = free > (this.#isShrinking ? STEP_PAGES : Math.max(MIN_FREE_PAGES, pages * FREE_SHARE));
    if (!this.#isShrinking) return;
    const isIncremental = this.#read('auto_vacuum') === INCREMENTAL;
    this.#isShrinking = isIncremental;
    if (!isIncremental && !this.#mayRebuild(pages - free)) return;
    const shrink = isIncremental
      ? `PRAGMA incremental_vacuum(${STEP_PAGES})`
      : 'PRAGMA auto_vacuum = INCREMENTAL; VACUUM';
    // The file is cut only by a checkpoint.
    this.db.script(`${shrink}; PRAGMA wal_checkpoint(PASSIVE)`);
  }

  /**
   * A file that was made without `auto_vacuum` gains it only by a rebuild. That can renumber the rows of a table with no
   * primary key, so it is never done to a file that has anyone else's tables.
   */
  #mayRebuild(usedPages: number): boolean {
    const own = OWN_TABLES.map((table) => `${this.db.namespace}_${table}`);
    return (
      usedPages <= MAX_REBUILT_PAGES && this.db.all<{ name: string }>(TABLES).every(({ name }) => own.includes(name))
    );
  }

  #read(pragma: string): number {
    return this.db.only<Record<string, number>>(`PRAGMA ${pragma}`)[pragma] as number;
  }
}
