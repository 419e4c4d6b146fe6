import type { Submission } from '../store.js';
import type { Commit } from './commit.js';

/** A `direct` operation goes into the queue, and a `held` one waits for its parent. The caller admits any other. */
export type Route = 'direct' | 'held' | 'gated';

/** What the children of one append share. */
interface Origin {
  parent: string;
  lineage: string | undefined;
  awaited: boolean;
}

/**
 * Inserts new operations. Those that are direct or held, and differ only in id and input, share one statement.
 * Their lanes count them at once, but no query sees them until `flush`.
 */
export class NewOperations {
  #latest: Submission | undefined;
  #route: Route = 'gated';
  readonly #rows: [seq: number, id: string, input: string][] = [];

  constructor(
    private readonly commit: Commit,
    private readonly origin?: Origin,
  ) {}

  /** Returns the operation's `seq`. */
  add(submission: Submission, route: Route): number {
    if (this.#latest && !(route !== 'gated' && route === this.#route && areAlike(this.#latest, submission)))
      this.flush();
    const seq = this.commit.nextNumber();
    this.#latest = submission;
    this.#route = route;
    this.#rows.push([seq, submission.id, submission.input]);
    const lane = this.commit.lane(submission);
    lane.queued++;
    if (route === 'direct') lane.ready++;
    return seq;
  }

  flush(): void {
    if (!this.#latest) return;
    const { db, now } = this.commit;
    const { tenant, task, priority, terms, order, followUps, delayMs = 0 } = this.#latest;
    const rows = this.#rows.splice(0);
    const held = this.#route === 'held';
    this.#latest = undefined;
    db.runFor(
      `INSERT OR FAIL INTO ns_operations (seq, id, input, status, turn, tenant, task, priority, policy, keep_for,
         keep_failed_for, start_within, created_at, not_before, expires_at, stream, serial, block, follow_ups,
         waits_for, parent, lineage, awaited)
       SELECT column1, column2, column3, 'queued', CASE WHEN ? THEN column1 END, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
         ?, ?, ?, ?
       FROM (ROWS)`,
      [
        this.#route === 'direct' ? 1 : 0,
        tenant,
        task,
        priority,
        terms.policy,
        terms.keepForMs,
        terms.keepFailedForMs,
        terms.startWithinMs,
        now,
        delayMs && !held ? now + delayMs : null,
        terms.startWithinMs === undefined || held ? null : now + delayMs + terms.startWithinMs,
        order && findOrCreateStream(this.commit, tenant, order.stream),
        order?.serial ? 1 : 0,
        order?.block ? 1 : 0,
        followUps && JSON.stringify(followUps),
        held ? 'parent' : null,
        this.origin?.parent,
        this.origin?.lineage,
        this.origin?.awaited ? 1 : 0,
      ],
      rows,
    );
    if (this.#route !== 'direct') return;
    db.run(
      'INSERT OR FAIL INTO ns_queue SELECT task, tenant, -priority, turn, seq FROM ns_operations WHERE seq BETWEEN ? AND ?',
      rows[0]?.[0],
      rows.at(-1)?.[0],
    );
  }
}

/** Inserts one operation at once, and returns its `seq`. */
export function insertOperation(commit: Commit, submission: Submission, route: Route): number {
  const created = new NewOperations(commit);
  const seq = created.add(submission, route);
  created.flush();
  return seq;
}

function areAlike(one: Submission, other: Submission): boolean {
  return (
    one.task === other.task &&
    one.tenant === other.tenant &&
    one.priority === other.priority &&
    one.order === other.order &&
    one.followUps === other.followUps &&
    one.terms.policy === other.terms.policy &&
    one.terms.keepForMs === other.terms.keepForMs &&
    one.terms.keepFailedForMs === other.terms.keepFailedForMs &&
    one.terms.startWithinMs === other.terms.startWithinMs
  );
}

export function findOrCreateStream({ db }: Commit, tenant: string, name: string): number {
  type Row = { stream: number };
  const found = db.one<Row>('SELECT stream FROM ns_streams WHERE tenant = ? AND name = ?', tenant, name);
  return (found ?? db.only<Row>('INSERT INTO ns_streams (tenant, name) VALUES (?, ?) RETURNING stream', tenant, name))
    .stream;
}
