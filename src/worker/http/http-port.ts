/**
 * The port of a worker that reaches only a gateway. As in a group commit, one request of calls is in flight at a time, and
 * it carries the next claim. With no calls to send, the claim goes alone, and waits at the gateway for work.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { RaincheckError } from '../../protocol/errors.js';
import { MAX_WORK_ITEMS } from '../../protocol/work.js';
import type { JournalAnswer, JournalRequest } from '../../steps/host.js';
import type {
  Claim,
  Claimant,
  Claimed,
  Ending,
  LeasedAttempt,
  Release,
  Renewal,
  Renewed,
  Settled,
  WorkerHints,
  WorkerPort,
} from '../port.js';
import type { Answered, Asked, GatewayLink } from './gateway-link.js';
import type { NativeAnswer, NativeCall, NativeSettle } from './native.js';
import { notStored, Renewals } from './renewals.js';

/** No longer than the worker's own poll, so a shutdown hardly waits for it. */
const CLAIM_WAIT_MS = 1000;
/** For a claim that leaves out some tasks, whose turn comes next. */
const SHORT_WAIT_MS = 100;
/** Under the megabyte that proxies allow by default. A larger call goes alone. */
const BATCH_LENGTH = 400_000;
const CALL_LENGTH = 250;
/** A shutdown waits this long for the last claim. */
const LAST_CLAIM_MS = CLAIM_WAIT_MS + 1000;
const KEEP_EVERY_MS = 1000;

const TOO_LARGE: NativeAnswer = {
  kind: 'refused',
  cause:
    'It was refused as too large. Store large data with ctx.file, or raise the limit of any proxy before the gateway.',
};

interface Pending {
  call: NativeCall;
  length: number;
  resolve(answer: NativeAnswer): void;
  reject(error: unknown): void;
}

export class HttpPort implements WorkerPort {
  /** The gateway decides where files go. */
  readonly storeId = '';
  /** A waiting claim stands in for hints of work, and a renewal reports a cancel. */
  readonly hints: WorkerHints = { on: () => undefined };
  readonly #renewals: Renewals;
  readonly #waiting: Pending[] = [];
  readonly #keeper: NodeJS.Timeout;
  #inFlight: Pending[] | undefined;
  /** The calls that had not been answered when the keeper last looked. */
  #slow = new Set<Pending>();
  #claimant: Claimant | undefined;
  #claiming: Promise<void> | undefined;
  #wantsClaim = false;
  #isGathering = false;

  constructor(private readonly link: GatewayLink) {
    this.#renewals = new Renewals(link);
    const everyMs = Math.min(KEEP_EVERY_MS, link.options.leaseMs / 8);
    this.#keeper = setInterval(() => this.#keepLeases(), everyMs).unref();
  }

  claim(claimant: Claimant): void {
    this.#claimant = claimant;
    this.#wantsClaim = true;
    this.#sendSoon();
  }

  renew(renewal: Renewal): Promise<Renewed> {
    return this.#renewals.renew(renewal);
  }

  journal({ id, fence, gates }: LeasedAttempt, request: JournalRequest): Promise<JournalAnswer> {
    const children = request.verb === 'append' ? request.children?.children : undefined;
    const entries = 'entries' in request ? request.entries : [];
    const length =
      entries.reduce((sum, { text }) => sum + text.length, 0) +
      (children?.reduce((sum, { input }) => sum + input.length, 0) ?? 0);
    return this.#call(
      { verb: 'journal', id, fence, request, gates: children && gates },
      length,
    ) as Promise<JournalAnswer>;
  }

  async settle(attempt: LeasedAttempt, ending: Ending | Release, hasFiles: boolean, ranMs = 0): Promise<Settled> {
    const { id, fence, task, failures, uncharged } = attempt;
    const isSuccess = ending.kind === 'succeed';
    const call: NativeCall = {
      verb: 'settle',
      id,
      fence,
      task,
      // A remote handler has no transaction.
      ending: ending as NativeSettle['ending'],
      history: isSuccess ? undefined : { attempt: attempt.attempt, failures, uncharged },
      hasFiles: hasFiles || undefined,
      ranMs: Math.round(ranMs),
    };
    const answer = await this.#call(call, isSuccess ? ending.result.length : 0);
    if (typeof answer === 'string') return answer as Settled;
    const cause = answer.kind === 'refused' ? answer.cause : answer.kind;
    if (!isSuccess || answer !== TOO_LARGE) throw new Error(cause);
    const error = { code: 'invalid_output', message: `The handler's result could not be sent. ${cause}` };
    return this.settle(attempt, { kind: 'error', permanent: true, error }, hasFiles);
  }

  /** See `ReplayHost.wentOn`. */
  async linger({ id, fence }: Pick<Claimed, 'id' | 'fence'>, ms: number): Promise<void> {
    await this.#call({ verb: 'linger', id, fence, ms }, 0);
  }

  /** The gateway does this when it stores the ending. */
  async finishFiles(): Promise<void> {}

  async flushed(): Promise<void> {
    await Promise.race([this.#claiming, sleep(LAST_CLAIM_MS, undefined, { ref: false })]);
  }

  close(): void {
    clearInterval(this.#keeper);
  }

  #call(call: NativeCall, length: number): Promise<NativeAnswer> {
    this.#sendSoon();
    return new Promise((resolve, reject) =>
      this.#waiting.push({ call, length: length + CALL_LENGTH, resolve, reject }),
    );
  }

  /** Whatever else comes in this turn of the event loop shares the request. */
  #sendSoon(): void {
    if (this.#isGathering) return;
    this.#isGathering = true;
    setImmediate(() => {
      this.#isGathering = false;
      this.#send();
    });
  }

  #send(): void {
    if (this.#inFlight) return;
    const batch = this.#takeBatch();
    const mayClaim = !this.#claiming && (batch.length > 0 || this.#wantsClaim);
    const claim = mayClaim ? this.#claimant?.demand() : undefined;
    if (!this.#claiming) this.#wantsClaim = false;
    if (batch.length === 0 && !claim) return;
    const sentAt = performance.now();
    const answering = batch.length > 0 ? this.#sendCalls(batch, claim) : this.link.send(this.#asking(claim as Claim));
    if (!claim) return;
    this.#claiming = answering
      .then((answer) => answer && this.#receive(claim, answer, sentAt))
      // The worker's poll asks again.
      .catch(() => undefined)
      .then(() => {
        this.#claiming = undefined;
        if (this.#wantsClaim || this.#waiting.length > 0) this.#sendSoon();
      });
  }

  #takeBatch(): Pending[] {
    let length = 0;
    const tooMany = this.#waiting.findIndex((pending, index) => {
      length += pending.length;
      return index === MAX_WORK_ITEMS || (index > 0 && length > BATCH_LENGTH);
    });
    return this.#waiting.splice(0, tooMany < 0 ? this.#waiting.length : tooMany);
  }

  #asking({ limit, tasks, isCheck }: Claim): Asked {
    const hasAll = tasks.length === this.link.options.describe().tasks.length;
    const waitMs = hasAll ? CLAIM_WAIT_MS : SHORT_WAIT_MS;
    const isPlain = hasAll && tasks.every((task) => task.limit === undefined);
    return {
      claim: { limit, waitMs: isCheck ? 0 : waitMs },
      tasks: isPlain ? undefined : tasks.map(({ name, limit: most }) => ({ name, limit: most })),
    };
  }

  /** It never rejects. */
  async #sendCalls(batch: Pending[], claim: Claim | undefined): Promise<Answered | undefined> {
    this.#inFlight = batch;
    const answer = await this.#answerAll(batch, claim);
    this.#inFlight = undefined;
    this.#sendSoon();
    return answer;
  }

  async #answerAll(batch: Pending[], claim?: Claim): Promise<Answered | undefined> {
    try {
      const answer = await this.link.send({ ...(claim && this.#asking(claim)), calls: batch.map(({ call }) => call) });
      for (const [index, { resolve, reject }] of batch.entries()) {
        const given = answer.native.answers[index] as NativeAnswer;
        if (given === 'again') reject(notStored());
        else resolve(given);
      }
      return answer;
    } catch (thrown) {
      const { code, message } = thrown as RaincheckError;
      // One call that the gateway refuses must not fail the others.
      if (code !== 'unavailable' && batch.length > 1) for (const pending of batch) await this.#answerAll([pending]);
      else if (code === 'too_large') batch[0]?.resolve(TOO_LARGE);
      else for (const { reject } of batch) reject(code === 'unavailable' ? thrown : new Error(message));
      return undefined;
    }
  }

  #receive(claim: Claim, { native: { claimed, heldMs } }: Answered, sentAt: number): void {
    this.#wantsClaim ||= claimed.length < claim.limit;
    // The gateway makes every lease provisional, since its answer may be lost.
    this.#claimant?.receive(claim, { claimed, acceptedTasks: [], provisional: true, heldMs }, sentAt);
  }

  /** The worker stops renewing once a handler has ended, but a large result may take longer than a lease to send. */
  #keepLeases(): void {
    const unanswered = [...(this.#inFlight ?? []), ...this.#waiting].filter(({ call }) => !isRelease(call));
    const slow = new Map(unanswered.filter((each) => this.#slow.has(each)).map(({ call }) => [call.fence, call]));
    this.#slow = new Set(unanswered);
    for (const { id, fence } of slow.values()) this.#renewals.renew({ id, fence }).catch(() => undefined);
  }
}

/** A renewal would confirm its lease, which would then cost a retry if it lapsed. */
function isRelease(call: NativeCall): boolean {
  return call.verb === 'settle' && call.ending.kind === 'release';
}
