/** The verbs that write. */
import type { EngineSweep, EngineWrite } from '../engine.js';
import type { Acceptance, Action, ActionResult, Append, Claimed, Offer, Offered } from '../store.js';
import { PATIENCE_MS, type Resize, type Submission, type Written } from '../store.js';
import type { Lookahead } from '../timer-crowds.js';
import { type AppendAnswers, divideAppends } from './appends.js';
import type { Commits } from './commits.js';
import { type Announcer, HINTS } from './hints.js';
import { needsSurvey, Outlooks } from './outlooks.js';
import { PlainWrites } from './plain-writes.js';
import {
  claimRow,
  renewalRow,
  resizeRows,
  settlementRow,
  submissionRows,
  taskRow,
  termsRow,
  toClaimed,
  toRecord,
  wholeMs,
  withoutNulls,
} from './rows.js';
import { byPlace, type WriteAnswer } from './write-answer.js';

/** A slow write can commit a timer this long after the timer came due. */
const TIMER_LAG_MS = PATIENCE_MS + 1000;
/** This often, a sweep ignores `#sweptThrough`, in case a timer was committed later still or the clock was set back. */
const FULL_SWEEP_MS = 30_000;
/** The search for lapsed leases visits every task, so with many tasks the sweeps that follow one leave it out for a while. */
const LAPSE_PAUSE = { fromTasks: 20, msPerTask: 5, mostMs: 3000 };

interface SweepAnswer extends EngineSweep {
  nextDue: number | null;
  storeId: string;
  /** How many tasks it searched for lapsed leases. */
  tasks: number | null;
}

export class Writer {
  readonly #outlooks = new Outlooks();
  readonly #plainWrites: PlainWrites;
  /** Every timer before this time is done. */
  #sweptThrough = 0;
  #fullSweepAt = 0;
  #findLapsedAt = 0;

  /** `storeId` changes if the schema is dropped and made again. A claim reports it before any file is written. */
  constructor(
    public storeId: string,
    private readonly commits: Commits,
    private readonly announcer: Announcer,
    private readonly clock: () => number | null,
  ) {
    this.#plainWrites = new PlainWrites(commits, clock);
  }

  async write(write: EngineWrite, patienceMs: number): Promise<Written> {
    const { accept = [], append = [], renew = [], settle = [], fetched, claim } = write;
    const giveUpAt = performance.now() + patienceMs;
    const appends = divideAppends(append);
    const known = this.#outlooks.known();
    const isUnknown = (submission: Submission): boolean => needsSurvey(submission, known);
    let answer = this.#plainWrites.suits(write) && (await this.#plainWrites.write(write, isUnknown, patienceMs));
    if (!answer) {
      const batches = [submissionRows(accept, isUnknown), renew.map(renewalRow), settle.map(settlementRow)];
      const values = [
        this.clock(),
        ...batches.map((rows) => (rows.length > 0 ? JSON.stringify(rows) : null)),
        claim ? claimRow(claim) : null,
        fetched ? JSON.stringify(fetched.map(({ id, keepForMs }) => ({ id, keep_for: wholeMs(keepForMs) }))) : null,
        ...appends.values,
      ];
      const mayRepeat = accept.length + append.length + settle.length > 0;
      answer = await this.commits.run<WriteAnswer>('write', values, giveUpAt - performance.now(), mayRepeat);
    }
    const { claimed = [], claimAgainInMs = null } = answer.claimed ?? {};
    this.storeId = answer.claimed?.storeId ?? this.storeId;

    // A settlement can release the next operation in a stream, or make room under a limit.
    if (settle.length > 0 || answer.madeWork || mayLeaveWork(accept, claimed)) this.announcer.announce(['work']);
    if (settle.length > 0) this.announcer.announce(['outcome']);
    if (append.some(({ journal }) => journal === 'output')) this.announcer.announce(['output']);
    const accepted = answer.accepted ? this.#outlooks.acceptances(accept, answer.accepted, known) : [];
    if (claimed.length > 0) this.#outlooks.forget();
    this.#noticePastTimers(accepted, append);
    return {
      accepted,
      renewed: byPlace(renew.length, answer.renewed),
      settled: byPlace(settle.length, answer.settled),
      claimed: claimed.map(toClaimed),
      ...(append.length > 0 ? { appended: appends.inOrder(answer as AppendAnswers) } : {}),
      ...(claimAgainInMs === null ? {} : { claimAgainInMs }),
      ...(answer.followedUp ? { followedUp: true } : {}),
      ...(answer.closedGroups ? { closedGroups: true } : {}),
      ...(answer.gateDueInMs === null ? {} : { gateDueInMs: answer.gateDueInMs }),
    };
  }

  /**
   * `awaitsFetch` gives an operation its retention back. If a sweep had passed over it, that timer is in the past, where
   * only a full sweep would find it. A child has no answer to tell by.
   */
  #noticePastTimers(accepted: Acceptance[], append: Append[]): void {
    for (const each of accepted) {
      if (each.kind === 'existing')
        this.#sweptThrough = Math.min(this.#sweptThrough, each.operation.keptUntil ?? Infinity);
    }
    if (append.some(({ children }) => children?.submissions.some(({ awaitsFetch }) => awaitsFetch)))
      this.#sweptThrough = 0;
  }

  async offer({ window, tasks }: Offer): Promise<Offered[]> {
    const rows = tasks.map((task) => ({ ...taskRow(task), taken: task.taken, probe: task.probe }));
    const values = [this.clock(), window, JSON.stringify(rows)];
    return (await this.commits.run<{ offers: Offered[] }>('offer', values)).offers.map(withoutNulls);
  }

  async resizeGates(resizes: Resize[]): Promise<boolean> {
    const values = [this.clock(), JSON.stringify(resizeRows(resizes))];
    const { admitted } = await this.commits.run<{ admitted: boolean }>('resize_gates', values);
    if (admitted) this.announcer.announce(['work']);
    return admitted;
  }

  async act(action: Action, ids: string[]): Promise<ActionResult[]> {
    const terms = action.kind === 'retry' ? [...(action.terms ?? [])] : [];
    const request = { ...action, terms: Object.fromEntries(terms.map(([task, each]) => [task, termsRow(each)])) };
    const values = [this.clock(), JSON.stringify(request), ids];
    const { results } = await this.commits.run<{ results: ActionResult[] }>('act', values, PATIENCE_MS, true);
    this.#outlooks.forget();
    if (results.some(({ applied }) => applied)) this.announcer.announce(HINTS);
    return results.map(({ applied, operation }) =>
      operation ? { applied, operation: toRecord(operation) } : { applied },
    );
  }

  async sweep(limit: number, ahead?: Lookahead): Promise<EngineSweep> {
    const full = performance.now() >= this.#fullSweepAt;
    if (full) this.#fullSweepAt = performance.now() + FULL_SWEEP_MS;
    const findsLapsed = performance.now() >= this.#findLapsedAt;
    const values = [this.clock(), full ? 0 : this.#sweptThrough, limit, ahead && JSON.stringify(ahead), findsLapsed];
    const answer = await this.commits.run<SweepAnswer>('sweep', values);
    if (answer.tasks !== null && answer.lapsed.length < limit) {
      const { fromTasks, msPerTask, mostMs } = LAPSE_PAUSE;
      this.#findLapsedAt = performance.now() + Math.min(mostMs, (answer.tasks - fromTasks) * msPerTask);
    }
    const { now, lapsed, removedWithFiles, changed, nextDue, expired, backlogged } = answer;
    this.storeId = answer.storeId;
    this.#sweptThrough = Math.min(nextDue ?? now, now - TIMER_LAG_MS);
    if (changed) this.announcer.announce(HINTS);
    const next = nextDue === null ? {} : { nextInMs: Math.max(0, nextDue - now) };
    return { now, lapsed, removedWithFiles, changed, ...next, ...(expired && { expired }), backlogged };
  }
}

/** A sender's number can release other operations that were held. */
function mayLeaveWork(accept: Submission[], claimed: Claimed[]): boolean {
  const started = new Set(claimed.map(({ id }) => id));
  return accept.some(({ id, sender }) => sender !== undefined || !started.has(id));
}
