/** Claims work, keeps its leases while handlers run, and stores how each attempt ended. */

import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AttemptFailure } from '../lifecycle/retries.js';
import { BusyMap } from '../protocol/busy-map.js';
import { messageOf, RaincheckError } from '../protocol/errors.js';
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
  type Claimed,
  type Ending,
  PATIENCE_MS,
  type Settled,
  type WorkerPort,
} from './port.js';
import { Prefetch, type PrefetchOptions } from './prefetch.js';
import type { Runner } from './runner.js';
import { Unstarted } from './unstarted.js';

/** How often deadlines, renewals and progress are checked while any attempt is running. */
const TICK_MS = 50;
/** The longest time between renewals. It is short, because a renewal also reports a cancel. */
const RENEW_MS = 1000;
/** The worker polls this often, so the queue drains even if every hint is lost. */
const SLOW_POLL_MS = 1000;
const SETTLE_AGAIN_MS = 250;
/** Past this size, two claims are faster than one: the store works on the second while handlers run the first. */
const MAX_CLAIM = 500;
/** A shutdown waits this long for the store to take back what had not started. */
const RELEASE_MS = 2000;
const NO_PREFETCH: PrefetchOptions = { shortMs: 0, holdMs: 0, promptTasks: new Set() };

interface WorkerOptions {
  /** Attempts at once. */
  capacity: number;
  leaseMs: number;
  log: Log;
  metrics: Pick<Metrics, 'ran'>;
  /** Unset for a worker that never claims ahead. */
  prefetch?: PrefetchOptions;
}

export class Worker implements Claimant {
  readonly name: string = `${hostname()}:${process.pid}`;
  readonly #running = new BusyMap<number, Attempt>();
  readonly #admission: Admission;
  readonly #prefetch: Prefetch;
  readonly #unstarted: Unstarted;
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
    const { leaseMs, prefetch = NO_PREFETCH } = options;
    this.#prefetch = new Prefetch(prefetch);
    this.#unstarted = new Unstarted(
      port,
      { leaseMs, holdMs: prefetch.holdMs },
      {
        freeSlots: () => this.#freeSlots,
        start: (claimed, leasedAt) => this.#start(claimed, leasedAt),
        released: (claimed) => {
          intake.settled?.(claimed);
          this.wake();
        },
        timedOut: () => this.#prefetch.stop(),
      },
    );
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
      this.#unstarted.canceled(id);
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
    this.#unstarted.stop();
    // A claim may be in flight.
    await this.port.flushed();
    await Promise.race([this.#unstarted.released(), sleep(RELEASE_MS, undefined, { ref: false })]);
    this.runner.drain?.();
    await Promise.race([this.#idle(), graceOver]);
    for (const attempt of this.#running.values()) attempt.stop('shutdown', STOP_MS);
    // If the store is unreachable, give up, and let the remaining leases lapse.
    await Promise.race([this.#idle(), sleep(STOP_MS + PATIENCE_MS, undefined, { ref: false })]);
    this.#gaveUp = true;
    this.#unstarted.close();
    clearInterval(this.#ticker);
    await this.runner.close();
  }

  get running(): number {
    return this.#running.size;
  }

  demand(): Claim | undefined {
    if (!this.#mayClaim) return undefined;
    const room = this.#room;
    const { ahead } = this.#prefetch;
    const larger = ahead > 0 ? this.#claimOf(room + ahead, true) : undefined;
    const claim = larger && larger.limit > room ? this.#prefetch.beyond(larger) : undefined;
    if (claim?.tasks.length) return claim;
    const ordinary = this.#claimOf(room, false);
    return ordinary && this.#prefetch.within(ordinary);
  }

  receive(claim: Claim, answer: ClaimAnswer, sentAt: number): void {
    const { claimed, provisional = claim.provisional, heldMs = 0 } = answer;
    this.intake.claimed(claim, answer, sentAt);
    this.#admission.claimed(claim, answer, sentAt);
    const mayBeMore = this.#prefetch.claimed(claim, claimed) || claimed.length === MAX_CLAIM;
    if (provisional) this.#unstarted.add(claimed, sentAt, sentAt + heldMs);
    else for (const each of claimed) this.#start(each, sentAt);
    if (this.#unstarted.size > 0) this.#keepTicking();
    if (mayBeMore || this.intake.hasMore || this.#admission.hasMore) this.#claimSoon();
  }

  /** There may be new work. */
  readonly wake = (): void => {
    this.#admission.hinted();
    this.#claimSoon();
  };

  get #freeSlots(): number {
    return this.options.capacity - this.#running.size - this.#stuck;
  }

  /** It is negative while attempts are waiting for slots. */
  get #room(): number {
    return this.#freeSlots - this.#unstarted.size;
  }

  get #mayClaim(): boolean {
    return this.#claiming && !this.#unstarted.isReleasing && this.#room + this.#prefetch.ahead > 0;
  }

  #claimOf(most: number, isAhead: boolean): Claim | undefined {
    const demand = most > 0 ? this.intake.demand(Math.min(MAX_CLAIM, most), this.#admission, isAhead) : undefined;
    if (!demand) return undefined;
    // The runner does not count what has yet to reach it.
    const { isolatedTasks } = this.runner;
    const isIsolatedWaiting = isolatedTasks.size > 0 && this.#unstarted.hasAtMostOnce;
    const tasks = isIsolatedWaiting ? demand.tasks.filter(({ name }) => !isolatedTasks.has(name)) : demand.tasks;
    return tasks.length > 0
      ? { worker: this.name, leaseMs: this.options.leaseMs, limit: demand.limit, tasks }
      : undefined;
  }

  #start(claimed: Claimed, leasedAt: number): void {
    const attempt = new Attempt(++this.#lastKey, claimed, leasedAt, this.options.leaseMs, this.runner);
    if (claimed.serial && attempt.isLosingKey(performance.now())) {
      const detail = 'Its claim took most of its lease to arrive.';
      void this.#finish(attempt, { kind: 'handed-back', detail, notBegun: true });
      return;
    }
    this.#running.set(attempt.key, attempt);
    this.runner.run(attempt.toJob(this.port.storeId), claimed.alone);
    this.#keepTicking();
  }

  #keepTicking(): void {
    this.#ticker ??= setInterval(() => this.#tick(), TICK_MS);
  }

  #claimSoon(): void {
    if (this.#mayClaim && this.intake.demand(1, this.#admission, false)) this.port.claim(this);
  }

  #idle(): Promise<void> {
    return new Promise((resolve) => {
      this.#onIdle = resolve;
      if (this.#running.size + this.#settling === 0) resolve();
    });
  }

  #tick(): void {
    const now = performance.now();
    this.#unstarted.releaseOverdue();
    const renewEveryMs = Math.min(RENEW_MS, this.options.leaseMs / 4);
    for (const attempt of this.#running.values()) {
      const due = attempt.progress !== undefined || now - attempt.renewedAt >= renewEveryMs;
      if (due && !attempt.renewing) void this.#renew(attempt, now);
    }
    // Enforce after the I/O phase: if this loop was blocked, reports of endings and blockages are still unread.
    setImmediate(() => {
      for (const attempt of this.#running.values()) if (this.#running.has(attempt.key)) attempt.enforce(now);
    });
    if (this.#running.size + this.#unstarted.size > 0) return;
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
    const ranMs = attempt.startedAt === undefined ? 0 : performance.now() - attempt.startedAt;
    if (attempt.startedAt !== undefined) this.options.metrics.ran(claimed.task, ranMs);
    this.#prefetch.ended(ranMs, reported.kind === 'succeed' ? reported.result.length : 0);
    const ending = attempt.journals?.needsFinishing ? await this.#finishJournals(attempt.journals, reported) : reported;
    const settling = this.port.settle(claimed, ending, attempt.hasFiles, ranMs);
    this.#unstarted.fillSoon();
    const settled = await settling.catch((error: unknown) => this.#settleAgain(attempt, ending, error));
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
    this.#unstarted.fillSoon();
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
