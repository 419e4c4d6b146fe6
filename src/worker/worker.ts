/** Claims work, keeps its leases while handlers run, and stores how each attempt ended. */

import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AttemptFailure } from '../lifecycle/retries.js';
import { messageOf, RaincheckError } from '../protocol/errors.js';
import { handlerInput } from '../task/upstream/input.js';
import type { Log } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { Admission } from './admission.js';
import { Attempt, STOP_MS } from './attempt.js';
import { AttemptJournals } from './attempt-journals.js';
import type { Intake } from './intake.js';
import { isSideReport, type Report } from './messages.js';
import {
  type Claim,
  type ClaimAnswer,
  type Claimant,
  type Ending,
  PATIENCE_MS,
  type Settled,
  type WorkerPort,
} from './port.js';
import type { Runner } from './runner.js';

/** How often deadlines, renewals and progress are checked while any attempt is running. */
const TICK_MS = 50;
/** The longest time between renewals. It is short, because a renewal also reports a cancel. */
const RENEW_MS = 1000;
/** The worker polls this often, so the queue drains even if every hint is lost. */
const SLOW_POLL_MS = 1000;
const SETTLE_AGAIN_MS = 250;
/** Past this size, two claims are faster than one: the store works on the second while handlers run the first. */
const MAX_CLAIM = 250;

interface WorkerOptions {
  /** Attempts at once. */
  capacity: number;
  leaseMs: number;
  log: Log;
  metrics: Pick<Metrics, 'ran'>;
}

export class Worker implements Claimant {
  readonly name: string = `${hostname()}:${process.pid}`;
  readonly #running = new Map<number, Attempt>();
  readonly #admission: Admission;
  /** Attempts whose handlers have stopped, and whose endings are not yet stored. */
  #settling = 0;
  /** The settling attempts that are storing their output, or whose write has failed. They keep their slots, which bounds memory. */
  #stuck = 0;
  #lastKey = 0;
  #claiming = false;
  #gaveUp = false;
  #ticker: NodeJS.Timeout | undefined;
  #poller: NodeJS.Timeout | undefined;
  #onIdle: (() => void) | undefined;

  constructor(
    private readonly port: WorkerPort,
    private readonly runner: Runner,
    private readonly intake: Intake,
    private readonly options: WorkerOptions,
  ) {
    this.#admission = new Admission(runner);
  }

  async start(): Promise<void> {
    await this.runner.start({
      ready: () => this.#claimSoon(),
      report: (report) => this.#onReport(report),
      delayed: (key, ms, certain) => this.#running.get(key)?.creditDelay(ms, certain),
    });
    await this.intake.start(this.wake, this.#admission);
    this.port.hints.on('canceled', (id) => {
      for (const attempt of this.#running.values()) if (attempt.claimed.id === id) attempt.stop('canceled');
    });
    this.#claiming = true;
    this.#poller = setInterval(this.wake, SLOW_POLL_MS);
    this.wake();
  }

  /** Stops claiming, lets attempts finish until `graceOver`, and hands back the rest. */
  async stop(graceOver: Promise<unknown>): Promise<void> {
    this.#claiming = false;
    clearInterval(this.#poller);
    this.intake.stop();
    // A claim may be in flight.
    await this.port.flushed();
    this.runner.drain?.();
    await Promise.race([this.#idle(), graceOver]);
    for (const attempt of [...this.#running.values()]) attempt.stop('shutdown', STOP_MS);
    // If the store is unreachable, give up, and let the remaining leases lapse.
    await Promise.race([this.#idle(), sleep(STOP_MS + PATIENCE_MS, undefined, { ref: false })]);
    this.#gaveUp = true;
    clearInterval(this.#ticker);
    await this.runner.close();
  }

  get running(): number {
    return this.#running.size;
  }

  demand(): Claim | undefined {
    const { capacity, leaseMs } = this.options;
    const room = Math.min(MAX_CLAIM, capacity - this.#running.size - this.#stuck);
    const demand = this.#claiming && room > 0 ? this.intake.demand(room, this.#admission) : undefined;
    return demand && { worker: this.name, leaseMs, ...demand };
  }

  receive(claim: Claim, answer: ClaimAnswer, sentAt: number): void {
    const { claimed } = answer;
    this.intake.claimed(claim, answer, sentAt);
    this.#admission.claimed(claim, answer, sentAt);
    for (const operation of claimed) {
      const { id, fence, tenant, task, attempt, alone, policy, hasJournal, hasOutput, lineage } = operation;
      const input = handlerInput(operation);
      const key = ++this.#lastKey;
      const record = new Attempt(key, operation, sentAt, this.options.leaseMs, this.runner);
      if (record.isLosingKey(performance.now())) {
        const detail = 'Its claim took most of its lease to arrive.';
        void this.#finish(record, { kind: 'handed-back', detail, notBegun: true });
        continue;
      }
      const { traceparent, guarantee } = record.policy;
      const atMostOnce = guarantee === 'at-most-once' || undefined;
      this.#running.set(key, record);
      const { storeId } = this.port;
      this.runner.run(
        {
          key,
          id,
          fence,
          tenant,
          task,
          input,
          attempt,
          policy,
          hasJournal,
          hasOutput,
          lineage,
          traceparent,
          atMostOnce,
          storeId,
        },
        alone,
      );
    }
    if (claimed.length > 0) this.#ticker ??= setInterval(() => this.#tick(), TICK_MS);
    if (claimed.length === MAX_CLAIM || this.intake.hasMore || this.#admission.hasMore) this.#claimSoon();
  }

  /** There may be new work. */
  readonly wake = (): void => {
    this.#admission.hinted();
    this.#claimSoon();
  };

  #claimSoon(): void {
    if (this.demand()) this.port.claim(this);
  }

  #idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#running.size + this.#settling === 0) resolve();
    });
  }

  #tick(): void {
    const now = performance.now();
    const renewEveryMs = Math.min(RENEW_MS, this.options.leaseMs / 4);
    for (const attempt of this.#running.values()) {
      const due = attempt.progress !== undefined || now - attempt.renewedAt >= renewEveryMs;
      if (due && !attempt.renewing) void this.#renew(attempt, now);
    }
    // Enforce after the I/O phase: if this loop was blocked, reports of endings and blockages are still unread.
    setImmediate(() => {
      for (const attempt of this.#running.values()) attempt.enforce(now);
    });
    if (this.#running.size > 0) return;
    clearInterval(this.#ticker);
    this.#ticker = undefined;
  }

  async #renew(attempt: Attempt, now: number): Promise<void> {
    const { claimed, progress } = attempt;
    attempt.renewing = true;
    try {
      const { id, fence } = claimed;
      const renewed = await this.port.renew({ id, fence, leaseMs: this.options.leaseMs, progress });
      attempt.renewedAt = now;
      if (attempt.progress === progress) attempt.progress = undefined;
      if (renewed === 'canceled') attempt.stop('canceled');
      if (renewed === 'lost') attempt.stop('lease_lost', claimed.serial ? TICK_MS : undefined);
    } catch {
      // The next tick tries again. The sweeper reports an outage once, for everyone.
    }
    attempt.renewing = false;
  }

  #onReport(report: Report): void {
    const attempt = this.#running.get(report.key);
    if (!attempt) return;
    if (isSideReport(report)) this.#journalsOf(attempt).report(report);
    else if (report.kind === 'ended') void this.#finish(attempt, attempt.interpret(report.ending));
    else if (report.kind === 'started') attempt.startedAt = performance.now();
    else if (report.kind === 'progress') attempt.progress = report.progress;
    else if (report.kind === 'journal-request') void this.#answer(attempt, report);
    else if (report.kind === 'stepped') attempt.claimed.failures = 0;
    else if (report.kind === 'lock') attempt.lockedAt = report.held ? performance.now() : undefined;
    else if (report.kind === 'files') attempt.hasFiles = true;
    else if (report.kind === 'aborted') attempt.abortAcknowledged = true;
  }

  #journalsOf(attempt: Attempt): AttemptJournals {
    attempt.journals ??= new AttemptJournals(this.port, attempt.claimed, {
      answers: () => this.#running.has(attempt.key),
      output: () => !this.#gaveUp,
    });
    return attempt.journals;
  }

  async #answer(attempt: Attempt, { key, number, request }: Report & { kind: 'journal-request' }): Promise<void> {
    const answer = await this.#journalsOf(attempt).answer(request);
    // Only a renewal tells a cancel from a lost lease. The handler is stopped for the right reason before it hears.
    if (answer.kind === 'lost' && this.#running.has(key)) await this.#renew(attempt, performance.now());
    this.runner.answer(key, number, answer);
  }

  /** The slot is free at once, so the write that settles this attempt also claims the next. */
  async #finish(attempt: Attempt, reported: Ending): Promise<void> {
    this.#running.delete(attempt.key);
    this.#settling++;
    const { claimed } = attempt;
    if (attempt.startedAt !== undefined) this.options.metrics.ran(claimed.task, performance.now() - attempt.startedAt);
    const ending = attempt.journals?.needsFinishing ? await this.#finishJournals(attempt.journals, reported) : reported;
    const settled = await this.port
      .settle(claimed, ending, attempt.hasFiles)
      .catch((error: unknown) => this.#settleAgain(attempt, ending, error));
    this.intake.settled?.(claimed);
    // The end may have freed a serial key or a maxRunning slot, and a transaction's commit carries no claim.
    if (ending.kind === 'committed' || this.#admission.takesTurns(claimed.task)) this.wake();
    const kept = settled === 'applied' && (ending.kind === 'succeed' || ending.kind === 'committed');
    if (attempt.hasFiles) await this.port.finishFiles(claimed, kept);
    if (--this.#settling + this.#running.size === 0) this.#onIdle?.();
  }

  async #finishJournals(journals: AttemptJournals, ending: Ending): Promise<Ending> {
    this.#stuck++;
    const finished = await journals.finish(ending);
    this.#stuck--;
    return finished;
  }

  /** Retries through an outage. If a working store keeps refusing the ending, stores a failure that says so. */
  async #settleAgain({ claimed, hasFiles }: Attempt, ending: Ending, firstError: unknown): Promise<Settled> {
    this.#stuck++;
    let settled: Settled | undefined;
    let error = firstError;
    for (let refusals = 0; settled === undefined && refusals < 6 && !this.#gaveUp; ) {
      if (!(error instanceof RaincheckError)) refusals++;
      await sleep(SETTLE_AGAIN_MS);
      settled = await this.port
        .settle(claimed, refusals < 3 ? ending : refused(error), hasFiles)
        .catch((next: unknown) => {
          error = next;
          return undefined;
        });
    }
    this.#stuck--;
    this.wake();
    if (!settled)
      this.options.log.error(
        { id: claimed.id, tenant: claimed.tenant, err: error },
        'Could not store an outcome. Its lease will lapse.',
      );
    return settled ?? 'lost';
  }
}

function refused(error: unknown): AttemptFailure {
  const message = 'The store refused the outcome of the attempt.';
  return { kind: 'error', permanent: true, error: { code: 'invalid_output', message, detail: messageOf(error) } };
}
