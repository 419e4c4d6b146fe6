/**
 * Group commit, with no timers. One write is in flight at a time, and whatever arrives meanwhile goes into the next:
 * a lone request waits for nobody, and a busy server pays one sync for hundreds. The worker's claim rides along.
 */
import { clearImmediate, setImmediate } from 'node:timers';
import { RaincheckError } from '../protocol/errors.js';
import { BACKLOG_ITEMS, Line, type Pending, SubmitLine } from './lines.js';
import type {
  Acceptance,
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
import { BATCH_ITEMS, PATIENCE_MS } from './store.js';

/** With this many submits gathered, an idle store is put to work at once. */
const WORTH_A_WRITE = 24;
/** A slow store is given only the submits that it can write in about this long, so that renewals get their turn. */
const WRITE_MS = 500;

export interface Claimant {
  /** What it would claim now, if anything. It is asked for every write. */
  demand(): Claim | undefined;
  /** `sentAt` is on the clock of `performance.now()`, and no later than the leases began. */
  receive(claim: Claim, written: Written, sentAt: number): void;
}

export interface CommitListener {
  written(written: Written): void;
  /** A write that had no request in it to reject has failed. */
  failed(error: unknown): void;
}

interface Batch {
  accept: Pending<Submission, Acceptance>[];
  renew: Pending<Renewal, Renewed>[];
  settle: Pending<Settlement, Settled>[];
  fetched: Pending<Fetch, void>[];
  claim?: Claim;
}

export class GroupCommit {
  claimant: Claimant | undefined;
  readonly #accepts = new SubmitLine();
  readonly #renewals = new Line<Renewal, Renewed>();
  readonly #settlements = new Line<Settlement, Settled>();
  readonly #fetches = new Line<Fetch, void>();
  #mostAccepts = BATCH_ITEMS;
  #lastWriteMs = 0;
  #claimWanted = false;
  #gathering: NodeJS.Immediate | undefined;
  #inFlight: Promise<void> | undefined;

  constructor(
    private readonly store: Store,
    private readonly listener: CommitListener,
  ) {}

  accept(submission: Submission): Promise<Acceptance> {
    const refusal = this.store.durability?.refusal();
    if (refusal) return Promise.reject(refusal);
    if (!this.#accepts.hasRoomFor(submission.tenant)) return Promise.reject(overloaded());
    this.#start();
    return this.#accepts.join(submission, submission.input.length);
  }

  renew(renewal: Renewal): Promise<Renewed> {
    this.#start();
    return this.#renewals.join(renewal, 0);
  }

  settle(settlement: Settlement): Promise<Settled> {
    this.#start();
    return this.#settlements.join(
      settlement,
      settlement.verdict.kind === 'succeed' ? settlement.verdict.result.length : 0,
    );
  }

  fetched(fetch: Fetch): Promise<void> {
    if (this.#fetches.waiting.length >= BACKLOG_ITEMS) return Promise.reject(overloaded());
    this.#start();
    return this.#fetches.join(fetch, 0);
  }

  /** Makes sure that there is a next write for the claimant's demand to ride on. */
  claimSoon(): void {
    this.#claimWanted = true;
    this.#start();
  }

  /** Resolves once the write that is in flight, if any, has been answered. */
  async flushed(): Promise<void> {
    await this.#inFlight;
  }

  /** Called just before a request joins its line, or a claim is wanted. */
  #start(): void {
    if (this.#inFlight) return;
    // The rest of this turn of the event loop may join in, unless that would leave the store idle for a long turn.
    this.#gathering ??= setImmediate(() => this.#send());
    if (this.#accepts.waiting.length >= WORTH_A_WRITE) this.#send();
  }

  #send(): void {
    clearImmediate(this.#gathering);
    this.#gathering = undefined;
    this.#claimWanted = false;
    // Under a standing overload the oldest are always nearly out of time, and a write that began with them would fail.
    const longestWaitMs = Math.max(PATIENCE_MS / 2, PATIENCE_MS - 2 * this.#lastWriteMs);
    for (const pending of this.#accepts.takeOlderThan(performance.now() - longestWaitMs)) pending.reject(overloaded());
    this.#inFlight = this.#commit({
      accept: this.#accepts.take(this.#mostAccepts),
      renew: this.#renewals.take(),
      settle: this.#settlements.take(),
      fetched: this.#fetches.take(),
      claim: this.claimant?.demand(),
    }).then((answerAll) => {
      this.#inFlight = undefined;
      // First, so that the store works on the next write while this one's callers are answered.
      const lines = [this.#accepts, this.#renewals, this.#settlements, this.#fetches];
      if (this.#claimWanted || lines.some((line) => line.waiting.length > 0)) this.#send();
      answerAll?.();
    });
  }

  /** Writes a batch, and resolves to the step that answers it. A failure is answered at once. */
  async #commit(batch: Batch): Promise<(() => void) | undefined> {
    const sentAt = performance.now();
    const accept = batch.accept.filter((pending) => {
      // Its caller has been kept long enough. Refusing it here means that it is certainly not written.
      const stale = sentAt - pending.since > PATIENCE_MS - 100;
      if (stale) pending.reject(overloaded());
      return !stale;
    });
    const { renew, settle, fetched, claim } = batch;
    const requests = [...accept, ...renew, ...settle, ...fetched];
    const size = requests.length + (claim ? 1 : 0);
    if (size === 0) return;

    const write: Write = {
      accept: accept.map(requestOf),
      renew: renew.map(requestOf),
      settle: settle.map(requestOf),
      claim,
    };
    if (fetched.length > 0) write.fetched = fetched.map(requestOf);
    let written: Written;
    try {
      written = await this.store.write(write, PATIENCE_MS - (sentAt - (accept[0]?.since ?? sentAt)));
    } catch (error) {
      if (size > 1 && !(error instanceof RaincheckError)) return this.#commitApart({ ...batch, accept });
      for (const pending of requests) pending.reject(error);
      if (requests.length === 0) this.listener.failed(error);
      return;
    } finally {
      this.#pace(accept.length, performance.now() - sentAt);
    }
    if (claim) this.claimant?.receive(claim, written, sentAt);
    this.listener.written(written);
    return () => {
      answer(accept, written.accepted);
      answer(renew, written.renewed);
      answer(settle, written.settled);
      answer(fetched, []);
    };
  }

  #pace(accepts: number, tookMs: number): void {
    // A write of one is mostly its fixed cost, and says little of what more would take.
    if (accepts <= 1) return;
    this.#lastWriteMs = tookMs;
    const fitting = Math.floor((accepts * WRITE_MS) / Math.max(1, tookMs));
    this.#mostAccepts = Math.min(BATCH_ITEMS, Math.max(WORTH_A_WRITE, fitting));
  }

  /** The store is there, but choked on something. One bad item must not fail the rest. */
  async #commitApart({ accept, renew, settle, fetched, claim }: Batch): Promise<undefined> {
    const parts: Partial<Batch>[] = [
      ...renew.map((pending) => ({ renew: [pending] })),
      ...settle.map((pending) => ({ settle: [pending] })),
      ...accept.map((pending) => ({ accept: [pending] })),
      { fetched },
      { claim },
    ];
    for (const part of parts) (await this.#commit({ accept: [], renew: [], settle: [], fetched: [], ...part }))?.();
  }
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
