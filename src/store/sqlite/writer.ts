import type { Action, ActionResult, Offer, Offered, StatusRecord, Sweep, Write, Written } from '../store.js';
import { accept } from './accept.js';
import { act } from './act.js';
import { claim, type Rotation } from './claim.js';
import { Commit } from './commit.js';
import type { Connection } from './connection.js';
import { countFetch } from './fetches.js';
import { renew, settle } from './leases.js';
import { offer } from './offer.js';
import { putRecords } from './status-records.js';
import { sweep } from './sweep.js';
import { pause } from './task-limits.js';

export type WriteRequest =
  | { verb: 'write'; write: Write }
  | { verb: 'act'; action: Action; ids: string[] }
  | { verb: 'sweep'; limit: number }
  | { verb: 'offer'; offer: Offer }
  | { verb: 'pause'; task: string; paused: boolean }
  | { verb: 'putRecords'; records: StatusRecord[] };

export type WriteReply = Written | ActionResult[] | Sweep | Offered[] | undefined;

/** Runs the verbs that write, each as one transaction. */
export class Writer {
  readonly #rotation: Rotation = { tenants: new Map() };

  constructor(readonly db: Connection) {}

  /** The caller has taken the write lock. This commits or rolls back. */
  commit(request: WriteRequest, now: number): WriteReply {
    try {
      const commit = new Commit(this.db, now);
      const reply = this.#apply(commit, request);
      commit.saveCounters();
      this.db.run('COMMIT');
      return reply;
    } finally {
      this.db.rollBack();
    }
  }

  #apply(commit: Commit, request: WriteRequest): WriteReply {
    if (request.verb === 'sweep') return sweep(commit, request.limit);
    if (request.verb === 'offer') return offer(commit, request.offer);
    if (request.verb === 'pause') return void pause(commit, request.task, request.paused);
    if (request.verb === 'putRecords') return void putRecords(commit, request.records);
    if (request.verb === 'act') return request.ids.map((id) => act(commit, request.action, id));
    const { write } = request;
    const accepted = accept(commit, write.accept ?? []);
    const renewed = renew(commit, write.renew ?? []);
    const settled = settle(commit, write.settle ?? []);
    for (const fetch of write.fetched ?? []) countFetch(commit, fetch);
    return {
      accepted,
      renewed,
      settled,
      ...(write.claim ? claim(commit, write.claim, this.#rotation) : { claimed: [] }),
      followedUp: commit.followedUp || undefined,
    };
  }
}
