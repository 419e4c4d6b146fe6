/**
 * Group commit, with no timers. Whatever arrives while a write is in flight goes into the next: a lone request is written
 * at once, and a busy server pays one fsync for hundreds. A write also carries the worker's next claim, unless one is in
 * flight. Under load a second write is sent behind the first, so that the store does not wait for this event loop.
 */
import { clearImmediate, setImmediate, setTimeout } from 'node:timers';
import { RaincheckError } from '../protocol/errors.js';
import { Backlog, type Pending, SubmitBacklog } from './backlog.js';
import type {
  Acceptance,
  Append,
  Appended,
  Claim,
  Fetch,
  Renewal,
  Renewed,
  Settled,
  Settlement,
  Store,
  Submission,
  Write,
  Written,
} from './store.js';
import { BATCH_BYTES, BATCH_ITEMS, CHILD_BATCH, PATIENCE_MS } from './store.js';

/** With this many requests waiting, a write waits neither for the event loop's turn to end, nor for the write before it. */
const EAGER_BATCH = 24;
const MAX_UNSPLIT_APPENDS = 40;
/** A slow store is given only the submits that it can write in about this long, so that renewals get their turn. */
const TARGET_WRITE_MS = 500;

export interface Claimant {
  /** What the worker would claim now, if anything. This is called for every write. */
  demand(): Claim | undefined;
  /** `sentAt` is a `performance.now()` time, no later than the start of the leases. */
  receive(claim: Claim, written: Written, sentAt: number): void;
  /** The write that carried its claim has failed. */
  failed?(error: unknown): void;
}

interface CommitListener {
  written(written: Written, write: Write): void;
  /** A write that held only a claim has failed, so there is no request to reject. */
  failed(error: unknown): void;
}

interface Batch {
  accept: Pending<Submission, Acceptance>[];
  append: Pending<Append, Appended>[];
  renew: Pending<Renewal, Renewed>[];
  settle: Pending<Settlement, Settled>[];
  fetched: Pending<Fetch, void>[];
  claim?: Claim;
}

export class GroupCommit {
  claimant: Claimant | undefined;
  readonly #accepts = new SubmitBacklog();
  readonly #appends = new Backlog<Append, Appended>();
  readonly #signals = new Backlog<Append, Appended>();
  readonly #renewals = new Backlog<Renewal, Renewed>();
  readonly #settlements = new Backlog<Settlement, Settled>();
  readonly #fetches = new Backlog<Fetch, void>();
  #mostAccepts = BATCH_ITEMS;
  #lastWriteMs = 0;
  #claimWanted = false;
  #isPaused = false;
  #gathering: NodeJS.Immediate | undefined;
  #inFlight: Promise<void>[] = [];
  #isClaiming = false;
  /** A write is in flight that no other may pass. */
  #isExclusive = false;

  constructor(
    private readonly store: Store,
    private readonly listener: CommitListener,
    /** For writes that can wait: a pause after each, which makes the next larger, and leaves the store to others. */
    private readonly pauseMsPerAppend: number = 0,
  ) {}

  accept(submission: Submission): Promise<Acceptance> {
    const refusal = this.store.durability?.refusal();
    if (refusal) return Promise.reject(refusal);
    if (!this.#accepts.hasRoomFor(submission.tenant)) return Promise.reject(overloaded());
    this.#start();
    return this.#accepts.add(submission, submission.input.length);
  }

  /** A worker's slots bound its fenced appends. Nothing bounds signals, so they wait apart, and can be refused. */
  append(append: Append): Promise<Appended> {
    const backlog = append.fence === undefined ? this.#signals : this.#appends;
    if (backlog === this.#signals) {
      const refusal = this.store.durability?.refusal();
      if (refusal) return Promise.reject(refusal);
      if (backlog.isFull) return Promise.reject(overloaded());
    }
    this.#start();
    return backlog.add(append, weightOf(append));
  }

  renew(renewal: Renewal): Promise<Renewed> {
    this.#start();
    return this.#renewals.add(renewal, 0);
  }

  settle(settlement: Settlement): Promise<Settled> {
    this.#start();
    return this.#settlements.add(
      settlement,
      settlement.verdict.kind === 'succeed' ? settlement.verdict.result.length : 0,
    );
  }

  fetched(fetch: Fetch): Promise<void> {
    if (this.#fetches.isFull) return Promise.reject(overloaded());
    this.#start();
    return this.#fetches.add(fetch, 0);
  }

  /** Makes sure that another write follows, to carry the claimant's claim. */
  claimSoon(): void {
    this.#claimWanted = true;
    this.#start();
  }

  /** Resolves once the writes that are in flight have been answered. */
  async flushed(): Promise<void> {
    await Promise.all(this.#inFlight);
  }

  /** Called just before a request is added to its backlog, and when a claim is wanted. */
  #start(): void {
    if (this.#isPaused) return;
    if (this.#inFlight.length > 0) {
      this.#sendBehind();
      return;
    }
    // Requests from the rest of this turn of the event loop share the write. A long turn must not leave the store idle.
    this.#gathering ??= setImmediate(() => this.#send());
    if (this.#accepts.waiting.length >= EAGER_BATCH) this.#send();
  }

  /**
   * The first write may have to be repeated, and the second would then pass it. So none follows a write whose order
   * matters: one with an append, or a submit to a stream.
   */
  #sendBehind(): void {
    if (!this.store.pipelines || this.#inFlight.length > 1 || this.#isExclusive) return;
    const isWorthIt = this.#accepts.waiting.length + this.#settlements.waiting.length >= EAGER_BATCH;
    if (isWorthIt || (this.#claimWanted && !this.#isClaiming)) this.#send();
  }

  #send(): void {
    clearImmediate(this.#gathering);
    this.#gathering = undefined;
    const mayClaim = !this.#isClaiming;
    // A claim must follow a write that has none, to take what that makes claimable.
    this.#claimWanted = !mayClaim;
    // Under sustained overload the oldest submits are nearly out of time, and would make the whole write time out.
    const longestWaitMs = Math.max(PATIENCE_MS / 2, PATIENCE_MS - 2 * this.#lastWriteMs);
    for (const pending of this.#accepts.takeOlderThan(performance.now() - longestWaitMs)) pending.reject(overloaded());
    const append = [...this.#appends.take(mostAppends(this.#appends.waiting)), ...this.#signals.take()];
    const pauseMs = append.length * this.pauseMsPerAppend;
    const batch = {
      accept: this.#accepts.take(this.#mostAccepts),
      append,
      renew: this.#renewals.take(),
      settle: this.#settlements.take(this.#mostSettlements()),
      fetched: this.#fetches.take(),
      claim: mayClaim ? this.claimant?.demand() : undefined,
    };
    const isExclusive = append.length > 0 || batch.accept.some(({ request }) => request.order);
    this.#isExclusive ||= isExclusive;
    this.#isClaiming ||= batch.claim !== undefined;
    const writing: Promise<void> = this.#commit(batch).then((answerAll) => {
      this.#inFlight = this.#inFlight.filter((each) => each !== writing);
      if (isExclusive) this.#isExclusive = false;
      if (batch.claim) this.#isClaiming = false;
      // The next write starts first, so that the store works while this one's callers are answered.
      this.#isPaused = pauseMs >= 1;
      if (this.#isPaused) setTimeout(() => this.#sendAnyWaiting(), pauseMs);
      else this.#sendAnyWaiting();
      // A pool hands out its connection only after the microtasks have run, and the answers are microtasks.
      if (answerAll && this.#inFlight.length > 0 && !this.store.pipelines) setImmediate(answerAll);
      else answerAll?.();
    });
    this.#inFlight.push(writing);
  }

  #sendAnyWaiting(): void {
    this.#isPaused = false;
    const backlogs = [this.#accepts, this.#appends, this.#signals, this.#renewals, this.#settlements, this.#fetches];
    if (this.#inFlight.length > 0) this.#sendBehind();
    else if (this.#claimWanted || backlogs.some((backlog) => backlog.waiting.length > 0)) this.#send();
  }

  /** An attempt's last log lines need its lease, so its settlement waits if they did not fit in this write. */
  #mostSettlements(): number {
    if (this.#appends.waiting.length === 0 || this.#settlements.waiting.length === 0) return BATCH_ITEMS;
    const logging = new Set(this.#appends.waiting.map(({ request }) => request.journal === 'logs' && request.id));
    const first = this.#settlements.waiting.findIndex(({ request }) => logging.has(request.id));
    return first < 0 ? BATCH_ITEMS : Math.min(BATCH_ITEMS, first);
  }

  /** Writes a batch, and resolves to a function that answers its requests. A failure rejects them at once. */
  async #commit(batch: Batch): Promise<(() => void) | undefined> {
    const sentAt = performance.now();
    const accept = batch.accept.filter((pending) => {
      // A submit that is nearly out of time is refused here, where it is certain not to have been written.
      const stale = sentAt - pending.since > PATIENCE_MS - 100;
      if (stale) pending.reject(overloaded());
      return !stale;
    });
    const { append, renew, settle, fetched, claim } = batch;
    const requests = [...accept, ...append, ...renew, ...settle, ...fetched];
    const size = requests.length + (claim ? 1 : 0);
    if (size === 0) return;

    const write: Write = {
      accept: accept.map(requestOf),
      renew: renew.map(requestOf),
      settle: settle.map(requestOf),
      claim,
    };
    if (append.length > 0) write.append = append.map(requestOf);
    if (fetched.length > 0) write.fetched = fetched.map(requestOf);
    let written: Written;
    try {
      written = await this.store.write(write, PATIENCE_MS - (sentAt - (accept[0]?.since ?? sentAt)));
    } catch (error) {
      if (size > 1 && !(error instanceof RaincheckError)) return this.#commitOneByOne({ ...batch, accept });
      for (const pending of requests) pending.reject(error);
      if (claim) this.claimant?.failed?.(error);
      if (requests.length === 0) this.listener.failed(error);
      return;
    } finally {
      this.#adjustBatchSize(accept.length, performance.now() - sentAt);
    }
    if (claim) this.claimant?.receive(claim, written, sentAt);
    this.listener.written(written, write);
    return () => {
      answer(accept, written.accepted);
      answer(append, written.appended ?? []);
      answer(renew, written.renewed);
      answer(settle, written.settled);
      answer(fetched, []);
    };
  }

  #adjustBatchSize(accepts: number, tookMs: number): void {
    // A write of one submit is mostly fixed cost, so it says little about how long a larger one would take.
    if (accepts <= 1) return;
    this.#lastWriteMs = tookMs;
    const fitting = Math.floor((accepts * TARGET_WRITE_MS) / Math.max(1, tookMs));
    this.#mostAccepts = Math.min(BATCH_ITEMS, Math.max(EAGER_BATCH, fitting));
  }

  /** For a batch that the store rejected although it is reachable. One bad item must not fail the rest. */
  async #commitOneByOne({ accept, append, renew, settle, fetched, claim }: Batch): Promise<undefined> {
    const parts: Partial<Batch>[] = [
      ...renew.map((pending) => ({ renew: [pending] })),
      ...append.map((pending) => ({ append: [pending] })),
      ...settle.map((pending) => ({ settle: [pending] })),
      ...accept.map((pending) => ({ accept: [pending] })),
      { fetched },
      { claim },
    ];
    for (const part of parts)
      (await this.#commit({ accept: [], append: [], renew: [], settle: [], fetched: [], ...part }))?.();
  }
}

/** Its bytes, with each child counted so heavily that `CHILD_BATCH` of them fill a write. */
function weightOf({ entries, children }: Append): number {
  const texts = entries.reduce((sum, { text }) => sum + text.length, 0);
  return (children?.submissions ?? []).reduce(
    (sum, { input }) => sum + input.length + BATCH_BYTES / CHILD_BATCH,
    texts,
  );
}

/**
 * Attempts that are answered together send their next steps together, so the store and the handlers would take turns
 * being idle. Splitting a large batch once has one half written while the other runs. No handler waits for an append
 * to a side journal, so those are not counted.
 */
function mostAppends(waiting: Pending<Append, Appended>[]): number {
  const steps = waiting.reduce((count, { request }) => count + Number(!request.journal), 0);
  return steps > MAX_UNSPLIT_APPENDS ? Math.min(BATCH_ITEMS, Math.ceil(waiting.length / 2)) : BATCH_ITEMS;
}

function requestOf<Request>(pending: { request: Request }): Request {
  return pending.request;
}

function answer<Answer>(batch: Pending<unknown, Answer>[], answers: Answer[]): void {
  for (const [index, pending] of batch.entries()) pending.resolve(answers[index] as Answer);
}

function overloaded(): RaincheckError {
  return new RaincheckError('unavailable', 'The store is not keeping up, so nothing was stored. Submit again shortly.');
}
