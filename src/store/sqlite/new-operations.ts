import type { Submission } from '../store.js';
import type { Commit } from './commit.js';
import type { GateRow } from './gate-records.js';
import { gatesText, resizeGatesOf, takePlaces } from './gates.js';
import { indexTags } from './tags.js';

/** A `direct` operation goes through its gates into the queue, and a `held` one waits for its parent. The caller admits any other. */
export type Route = 'direct' | 'held' | 'indirect';

/** What the children of one append share. */
interface Origin {
  parent: string;
  lineage: string | undefined;
  awaited: boolean;
}

const NEW_ROWS = '-priority, turn, seq FROM ns_operations WHERE seq BETWEEN ? AND ?';
const ENQUEUE = `INSERT OR FAIL INTO ns_queue SELECT task, tenant, ${NEW_ROWS}`;
const HOLD = `INSERT OR FAIL INTO ns_held SELECT held_at, ${NEW_ROWS}`;

/**
 * Inserts new operations. Those that are direct or held, and differ only in id and input, share one statement.
 * Their lanes count them at once, but no query sees them until `flush`.
 */
export class NewOperations {
  #latest: Submission | undefined;
  #route: Route = 'indirect';
  #heldAt: GateRow | undefined;
  readonly #rows: [seq: number, id: string, input: string][] = [];

  constructor(
    private readonly commit: Commit,
    private readonly origin?: Origin,
  ) {}

  /** The gate that holds the operation that was added last. */
  get heldAt(): GateRow | undefined {
    return this.#heldAt;
  }

  /** Returns the operation's `seq`. */
  add(submission: Submission, route: Route): number {
    const { gates } = submission;
    if (this.#latest && !(route !== 'indirect' && route === this.#route && areAlike(this.#latest, submission)))
      this.flush();
    // Operations that are alike have the same widths, so a resize that admits any comes after a flush.
    if (!this.#latest) resizeGatesOf(this.commit, submission);
    const seq = this.commit.nextNumber();
    const heldAt = gates && route === 'direct' ? takePlaces(this.commit, submission, seq, gates) : undefined;
    if (heldAt !== this.#heldAt) this.flush();
    this.#heldAt = heldAt;
    this.#latest = submission;
    this.#route = route;
    this.#rows.push([seq, submission.id, submission.input]);
    const lane = this.commit.lane(submission);
    lane.queued++;
    if (route === 'direct' && !heldAt) lane.ready++;
    return seq;
  }

  flush(): void {
    if (!this.#latest) return;
    const { db, now } = this.commit;
    const { tenant, task, priority, terms, order, followUps, tags, folder, delayMs = 0 } = this.#latest;
    const gates = gatesText(this.#latest);
    const rows = this.#rows.splice(0);
    const held = this.#route === 'held';
    this.#latest = undefined;
    db.runFor(
      `INSERT OR FAIL INTO ns_operations (seq, id, input, status, turn, tenant, task, priority, policy, keep_for,
         keep_failed_for, start_within, created_at, not_before, expires_at, stream, serial, block, follow_ups,
         waits_for, parent, lineage, awaited, gates, held_at, tags, folders)
       SELECT column1, column2, column3, 'queued', CASE WHEN ? THEN column1 END, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?,
         ?, ?, ?, ?, ?, ?, ?, ?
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
        held ? 'parent' : this.#heldAt && 'gate',
        this.origin?.parent,
        this.origin?.lineage,
        this.origin?.awaited ? 1 : 0,
        gates,
        this.#heldAt?.gate,
        tags?.length ? JSON.stringify(tags) : null,
        folder === undefined ? null : JSON.stringify([folder]),
      ],
      rows,
    );
    if (tags)
      indexTags(
        db,
        tenant,
        rows.map(([seq]) => seq),
        tags,
      );
    if (this.#route === 'direct') db.run(this.#heldAt ? HOLD : ENQUEUE, rows[0]?.[0], rows.at(-1)?.[0]);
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
    one.folder === other.folder &&
    haveSameJson(one.gates, other.gates) &&
    haveSameJson(one.tags, other.tags) &&
    one.terms.policy === other.terms.policy &&
    one.terms.keepForMs === other.terms.keepForMs &&
    one.terms.keepFailedForMs === other.terms.keepFailedForMs &&
    one.terms.startWithinMs === other.terms.startWithinMs
  );
}

function haveSameJson(one: unknown, other: unknown): boolean {
  return one === other || JSON.stringify(one) === JSON.stringify(other);
}

export function findOrCreateStream({ db }: Commit, tenant: string, name: string): number {
  type Row = { stream: number };
  const found = db.one<Row>('SELECT stream FROM ns_streams WHERE tenant = ? AND name = ?', tenant, name);
  return (found ?? db.only<Row>('INSERT INTO ns_streams (tenant, name) VALUES (?, ?) RETURNING stream', tenant, name))
    .stream;
}
