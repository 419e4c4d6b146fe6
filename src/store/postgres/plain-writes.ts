/**
 * Most writes hold only new operations with no options, successes that nothing else waits for, and a claim. Under load
 * the fixed cost of `write` limits the rate, so these go to the shorter `write_plain`. Only the server can tell whether a
 * key is new or a success is plain. After it has said no, writes skip the attempt for a while.
 */
import type { EngineWrite } from '../engine.js';
import { CLAIM_BYTES, type Claimed, type Settlement, type Submission, type Success } from '../store.js';
import type { Commits } from './commits.js';
import type { AcceptedBatch } from './outlooks.js';
import { claimRow, seqOf, wholeMs } from './rows.js';
import type { WriteAnswer } from './write-answer.js';

const MOST_SKIPPED = 64;

/** What a plain submission may have, besides a priority of 0. */
const PLAIN_FIELDS = new Set(['id', 'tenant', 'task', 'input', 'terms', 'key', 'fingerprint', 'needsNoOutlook']);

interface PlainAnswer
  extends Pick<WriteAnswer, 'claimed' | 'gateDueInMs' | 'madeWork'>,
    Pick<AcceptedBatch, 'now' | 'lanes'> {
  needsRules?: true;
  applied: number[] | null;
  /** Set if the submissions were leased as they were accepted. */
  fences: string[] | null;
  storeId: string;
}

export class PlainWrites {
  #toSkip = 0;
  #lastSkipped = 0;

  constructor(
    private readonly commits: Commits,
    private readonly clock: () => number | null,
  ) {}

  suits({ accept = [], append, renew, settle = [], fetched }: EngineWrite): boolean {
    if (append?.length || renew?.length || fetched?.length || accept.length + settle.length === 0) return false;
    return accept.every(isPlain) && settle.every(isPlainSuccess) && !repeatsKey(accept) && this.#toSkip-- <= 0;
  }

  /** Resolves to nothing, having changed nothing, if the write needs the full routine after all. */
  async write(
    { accept = [], settle = [], claim }: EngineWrite,
    needsSurvey: (submission: Submission) => boolean,
    patienceMs: number,
  ): Promise<WriteAnswer | undefined> {
    const lanes = accept.filter(needsSurvey).map(({ task, tenant }) => JSON.stringify({ task, tenant }));
    const values = [
      this.clock(),
      accept.length > 0 ? JSON.stringify(submissionColumns(accept)) : null,
      lanes.length > 0 ? `[${[...new Set(lanes)]}]` : null,
      claim ? startableTasks(accept, claim) : null,
      settle.length > 0 ? JSON.stringify(successColumns(settle)) : null,
      claim ? claimRow(claim) : null,
    ];
    const answer = await this.commits.run<PlainAnswer>('write_plain', values, patienceMs);
    this.#lastSkipped = answer.needsRules ? Math.min(MOST_SKIPPED, 2 * this.#lastSkipped + 1) : 0;
    this.#toSkip = this.#lastSkipped;
    if (answer.needsRules) return undefined;
    const { now, applied, fences, storeId, gateDueInMs, madeWork } = answer;
    const leased = fences?.map((fence, at) => firstAttempt(accept[at] as Submission, fence));
    return {
      accepted: { now, lanes: answer.lanes, answers: [] },
      settled: { applied },
      claimed: leased ? { claimed: leased, claimAgainInMs: null, storeId } : answer.claimed,
      gateDueInMs,
      madeWork,
    };
  }
}

function isPlain(submission: Submission): boolean {
  let field: keyof Submission;
  for (field in submission) {
    const value = submission[field];
    if (value !== undefined && !PLAIN_FIELDS.has(field) && !(field === 'priority' && value === 0)) return false;
  }
  return submission.terms.startWithinMs === undefined;
}

function isPlainSuccess({ verdict, ifLapsed, ifProvisional }: Settlement): boolean {
  return verdict.kind === 'succeed' && verdict.files === undefined && !ifLapsed && !ifProvisional;
}

function repeatsKey(submissions: Submission[]): boolean {
  const keys = submissions.filter(({ key }) => key !== undefined).map(({ key }) => key);
  return new Set(keys).size < keys.length;
}

/** The tasks of the submissions, if the claim would take them all from an empty queue. */
function startableTasks(accept: Submission[], { limit, tasks }: NonNullable<EngineWrite['claim']>): string[] | null {
  const bytes = accept.reduce((sum, { input }) => sum + 3 * input.length, 0);
  if (accept.length === 0 || accept.length > limit || bytes >= CLAIM_BYTES) return null;
  const names = [...new Set(accept.map(({ task }) => task))];
  const takesAll = (name: string): boolean => {
    const task = tasks.find((each) => each.name === name);
    return task !== undefined && (task.limit ?? task.maxRunning ?? task.rateLimit) === undefined;
  };
  return names.every(takesAll) ? names : null;
}

function submissionColumns(submissions: Submission[]): object {
  const hasKeys = submissions.some(({ key }) => key !== undefined);
  return {
    ids: submissions.map(({ id }) => id),
    tenants: submissions.map(({ tenant }) => tenant),
    tasks: submissions.map(({ task }) => task),
    inputs: submissions.map(({ input }) => input),
    policies: submissions.map(({ terms }) => terms.policy),
    keep_fors: submissions.map(({ terms }) => wholeMs(terms.keepForMs)),
    keep_failed_fors: submissions.map(({ terms }) => wholeMs(terms.keepFailedForMs)),
    keys: hasKeys ? submissions.map(({ key }) => key) : undefined,
    fingerprints: hasKeys ? submissions.map(({ fingerprint }) => fingerprint) : undefined,
  };
}

function successColumns(settlements: Settlement[]): object {
  return {
    seqs: settlements.map(seqOf),
    ids: settlements.map(({ id }) => id),
    fences: settlements.map(({ fence }) => fence),
    results: settlements.map(({ verdict }) => (verdict as Success).result),
  };
}

function firstAttempt({ id, tenant, task, input, terms: { policy } }: Submission, fence: string): Claimed {
  return { id, fence, tenant, task, input, policy, attempt: 1, failures: 0, alone: false, serial: false, waitedMs: 0 };
}
