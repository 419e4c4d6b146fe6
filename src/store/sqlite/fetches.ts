/** `keepAfterFetch`: an operation counts the submits that have yet to fetch its result. */
import type { Fetch } from '../store.js';
import type { Commit } from './commit.js';

export function awaitFetch({ db }: Commit, seq: number): void {
  db.run(
    `UPDATE ns_operations SET unfetched = unfetched + 1,
       kept_until = iif(status = 'succeeded', finished_at + keep_for, kept_until) WHERE seq = ?`,
    seq,
  );
}

export function countFetch({ db, now }: Commit, { id, keepForMs }: Fetch): void {
  db.run(
    `UPDATE ns_operations INDEXED BY ns_operations_id
     SET unfetched = unfetched - 1, kept_until = iif(unfetched = 1, min(kept_until, ?), kept_until)
     WHERE id = ? AND status = 'succeeded' AND unfetched > 0`,
    now + keepForMs,
    id,
  );
}
