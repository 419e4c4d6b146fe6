import type { EngineWrite } from '../engine.js';
import type { Accepted } from '../runs.js';
import type {
  Action,
  ActionResult,
  Offer,
  Offered,
  Oversight,
  Resize,
  StatusRecord,
  Sweep,
  Written,
} from '../store.js';
import type { Lookahead } from '../timer-crowds.js';
import { accept } from './accept.js';
import { act } from './act.js';
import { append } from './append.js';
import { claim } from './claim.js';
import { Commit } from './commit.js';
import type { Connection } from './connection.js';
import { countFetch } from './fetches.js';
import { resizeGate } from './gates.js';
import { renew, settle } from './leases.js';
import { offer } from './offer.js';
import { skipGap } from './senders.js';
import { putRecords } from './status-records.js';
import { sweep } from './sweep.js';
import { pause } from './task-limits.js';

export type WriteRequest =
  | { verb: 'write'; write: EngineWrite }
  | { verb: 'act'; action: Action; ids: string[] }
  | { verb: 'sweep'; limit: number; ahead?: Lookahead }
  | { verb: 'resizeGates'; resizes: Resize[] }
  | { verb: 'offer'; offer: Offer }
  | { verb: 'pause'; task: string; paused: boolean }
  | { verb: 'skipGap'; sender: Parameters<Oversight['skipGap']>[0] }
  | { verb: 'putRecords'; records: StatusRecord[] };

export type WrittenAsRuns = Omit<Written, 'accepted'> & Accepted;
export type WriteReply = WrittenAsRuns | ActionResult[] | Sweep | Offered[] | boolean | undefined;

/** Runs a verb that writes. The caller has begun the transaction and holds the write lock. This commits or rolls back. */
export function commitWrite(db: Connection, request: WriteRequest, now: number): WriteReply {
  try {
    const commit = new Commit(db, now);
    const reply = apply(commit, request);
    commit.saveCounters();
    db.run('COMMIT');
    return reply;
  } finally {
    db.rollBack();
  }
}

function apply(commit: Commit, request: WriteRequest): WriteReply {
  if (request.verb === 'sweep') return sweep(commit, request.limit, request.ahead);
  if (request.verb === 'offer') return offer(commit, request.offer);
  if (request.verb === 'pause') return void pause(commit, request.task, request.paused);
  if (request.verb === 'skipGap') return skipGap(commit, request.sender);
  if (request.verb === 'putRecords') return void putRecords(commit, request.records);
  if (request.verb === 'act') return request.ids.map((id) => act(commit, request.action, id));
  if (request.verb === 'resizeGates') {
    for (const resize of request.resizes) resizeGate(commit, resize);
    return commit.admitted > 0;
  }
  const { write } = request;
  const accepted = accept(commit, write.accept ?? []);
  const appended = write.append?.length ? append(commit, write.append) : undefined;
  const renewed = renew(commit, write.renew ?? []);
  const settled = settle(commit, write.settle ?? []);
  for (const fetch of write.fetched ?? []) countFetch(commit, fetch);
  return {
    ...accepted,
    appended,
    renewed,
    settled,
    ...(write.claim ? claim(commit, write.claim) : { claimed: [] }),
    followedUp: commit.followedUp || undefined,
    closedGroups: commit.closedGroups || undefined,
    gateDueInMs: commit.gateDueInMs,
    expired: commit.expired,
  };
}
