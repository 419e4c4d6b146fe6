/**
 * Runs a user's tasks on the real store and the real rules, in place of the worker, the sweeper and the scheduler. It
 * has no timers, so nothing happens until a test calls it.
 */

import { setTimeout as sleep } from 'node:timers/promises';
import { hostOf } from '../app/store-proxy.js';
import type { Backend } from '../backend/backend.js';
import { settleSuspension } from '../backend/settle.js';
import { readSchedules, type Schedule, tickOf } from '../background/cron.js';
import { registerFailureHook } from '../background/failure-hook.js';
import { unpackPolicy } from '../lifecycle/policy.js';
import { type AttemptFailure, afterFailure } from '../lifecycle/retries.js';
import { breakDeadlocks } from '../operations/deadlocks.js';
import { serveJournal } from '../operations/journal.js';
import { BATCH_TASK, SCHEDULE_TASK } from '../protocol/wire.js';
import { toFailure } from '../store/failures.js';
import type { Claimed, Verdict } from '../store/store.js';
import type { Task } from '../task/task.js';
import { handlerInput } from '../task/upstream/input.js';
import { AttemptJournals } from '../worker/attempt-journals.js';
import type { Channel } from '../worker/child/channel.js';
import { Handlers } from '../worker/child/handlers.js';
import { type HandlerSetup, isSideReport, type Report } from '../worker/messages.js';
import type { Ending } from '../worker/port.js';

const BATCH = 1000;
const LEASE_MS = 24 * 24 * 3_600_000;
/** Real time to wait for the retry of a timed-out attempt. Only waiting shows whether the retry is stuck too. */
const STUCK_WAIT_MS = 500;

/** A handler whose step names differ in each attempt would otherwise be replayed until it hit the limit on steps. */
const MAX_CRASHES = 1000;

interface Running {
  claimed: Claimed;
  journals: AttemptJournals;
  timesOutAt: number;
  /** False if the test began it with `start`, which leaves it running while the clock moves. */
  awaited: boolean;
  /** The previous attempt timed out, so this one may never end unless the clock moves. */
  mayBeStuck: boolean;
  /** Resolves once its ending is stored. */
  ended: Promise<void>;
  onEnded(stored: Promise<void>): void;
}

export interface Clock {
  now: number;
}

interface DriverOptions {
  clock: Clock;
  /** Abandon each attempt as soon as it has stored a step. */
  crashes: boolean;
}

export class Driver {
  readonly #handlers: Handlers;
  readonly #running = new Map<number, Running>();
  /** The next tick of each schedule. */
  readonly #ticks = new Map<Schedule, number | undefined>();
  /** The operations whose last attempt timed out. */
  readonly #timedOut = new Set<string>();
  #lastKey = 0;
  /** Counts whatever may have made more work startable. */
  #changes = 0;
  #onChange: (() => void) | undefined;
  /** When the store next has something to do. */
  #dueAt: number[] = [];

  static async open(backend: Backend, tasks: Task[], setup: HandlerSetup, options: DriverOptions): Promise<Driver> {
    const driver = new Driver(backend, tasks, setup, options);
    for (const schedule of await readSchedules(backend.catalog.tasks))
      driver.#ticks.set(schedule, schedule.next(options.clock.now));
    return driver;
  }

  private constructor(
    readonly backend: Backend,
    tasks: Task[],
    setup: HandlerSetup,
    private readonly options: DriverOptions,
  ) {
    const channel: Channel = { post: (report) => this.#onReport(report), flush: async () => undefined };
    this.#handlers = new Handlers(tasks, { ...setup, noJitter: true }, channel, { host: hostOf(backend, setup) });
    backend.events.on('canceled', (id) => {
      for (const [key, { claimed }] of this.#running) if (claimed.id === id) this.#handlers.abort(key, 'canceled');
    });
  }

  /** Does what is due now, and starts what can start. */
  async start(awaited: boolean): Promise<void> {
    const { store, catalog, fileRetention } = this.backend;
    const { now } = this.options.clock;
    await registerFailureHook(this.backend);
    for (const [key, { timesOutAt, claimed }] of this.#running) {
      if (timesOutAt > now) continue;
      this.#timedOut.add(claimed.id);
      await this.#stop(key, 'timeout');
    }
    for (const [schedule, tick] of this.#ticks) {
      if (tick === undefined || tick > now) continue;
      await store.write({ accept: [await tickOf(schedule, tick)] });
      this.#ticks.set(schedule, schedule.next(tick));
    }
    await breakDeadlocks(this.backend, now);
    let sweep = await store.sweep(BATCH);
    for (; sweep.changed; sweep = await store.sweep(BATCH)) await fileRetention.discardRemoved(sweep.removedWithFiles);
    const tasks = [...catalog.tasks.map(({ limits }) => limits), { name: BATCH_TASK }, { name: SCHEDULE_TASK }];
    const claim = { worker: 'test', leaseMs: LEASE_MS, limit: BATCH, tasks };
    const { claimed, claimAgainInMs, gateDueInMs } = await store.write({ claim });
    this.#dueAt = [sweep.nextInMs, claimAgainInMs, gateDueInMs].flatMap((inMs) =>
      inMs === undefined ? [] : now + Math.max(1, inMs),
    );
    for (const each of claimed) this.#run(each, awaited);
  }

  /** Runs work until nothing more can start at the current time, and no awaited attempt is running. */
  async settle(): Promise<void> {
    for (;;) {
      const before = this.#changes;
      await this.start(true);
      const awaited = [...this.#running.values()].filter((each) => each.awaited);
      if (before !== this.#changes) continue;
      if (awaited.length === 0) return;
      const changed = new Promise<void>((resolve) => {
        this.#onChange = resolve;
      });
      await Promise.race([changed, ...awaited.map(endOf)]);
    }
  }

  awaitAll(): void {
    for (const running of this.#running.values()) Object.assign(running, { awaited: true, mayBeStuck: false });
  }

  /** The next time at which something comes due, or infinity. */
  nextAt(): number {
    const ticks = [...this.#ticks.values()].map((tick) => tick ?? Number.POSITIVE_INFINITY);
    return Math.min(...this.#dueAt, ...ticks, ...[...this.#running.values()].map(({ timesOutAt }) => timesOutAt));
  }

  /** Stores what the operation's running attempt has emitted and logged so far. */
  async flush(id: string): Promise<void> {
    for (const [key, { claimed, journals }] of this.#running) {
      if (claimed.id !== id) continue;
      this.#handlers.sendLogLines(key);
      await journals.answer({ verb: 'flush' });
    }
  }

  async close(): Promise<void> {
    for (const key of [...this.#running.keys()]) await this.#stop(key, 'shutdown');
    await this.#handlers.close();
  }

  #run(claimed: Claimed, awaited: boolean): void {
    const key = ++this.#lastKey;
    const timesOutAt = this.options.clock.now + unpackPolicy(claimed.policy).timeoutMs;
    let onEnded: Running['onEnded'] = () => undefined;
    const ended = new Promise<void>((resolve) => {
      onEnded = resolve;
    });
    const mayBeStuck = this.#timedOut.delete(claimed.id);
    const isWanted = (): boolean => this.#running.has(key);
    const port = { journal: serveJournal.bind(undefined, this.backend) };
    const journals = new AttemptJournals(port, claimed, { answers: isWanted, output: isWanted });
    this.#running.set(key, { claimed, journals, timesOutAt, awaited, mayBeStuck, ended, onEnded });
    this.#handlers.run({ ...claimed, input: handlerInput(claimed), key, storeId: this.backend.store.id });
  }

  async #stop(key: number, reason: 'timeout' | 'shutdown'): Promise<void> {
    const ended = this.#running.get(key)?.ended;
    this.#handlers.abort(key, reason);
    this.#handlers.abandon(key);
    await ended;
  }

  #onReport(report: Report): void {
    const running = this.#running.get(report.key);
    if (!running) return;
    const { id, fence } = running.claimed;
    if (report.kind === 'progress')
      void this.backend.store.write({ renew: [{ id, fence, leaseMs: LEASE_MS, progress: report.progress }] });
    if (isSideReport(report)) running.journals.report(report);
    if (report.kind === 'journal-request') void this.#answer(running, report);
    if (report.kind === 'stepped') this.#stepped(report.key, running.claimed);
    if (report.kind !== 'ended') return;
    const stored = this.#store(running, report.ending).finally(() => {
      this.#running.delete(report.key);
      this.#changes++;
    });
    running.onEnded(stored);
  }

  async #answer({ journals }: Running, { key, number, request }: Report & { kind: 'journal-request' }): Promise<void> {
    this.#handlers.answer(key, number, await journals.answer(request));
    // The attempt may go on to wait for its children beside a running step, and they must then get to start.
    if (request.verb !== 'append' || !request.children) return;
    this.#changes++;
    this.#onChange?.();
  }

  #stepped(key: number, claimed: Claimed): void {
    claimed.failures = 0;
    const mayRepeat = unpackPolicy(claimed.policy).guarantee !== 'at-most-once';
    if (!this.options.crashes || !mayRepeat || claimed.attempt > MAX_CRASHES) return;
    this.#handlers.abandon(key, { kind: 'handed-back', detail: 'The test crashed it after a step.' });
  }

  async #store({ claimed, journals }: Running, reported: Ending): Promise<void> {
    const ending = journals.needsFinishing ? await journals.finish(reported) : reported;
    // The settlement below goes past the group commit, and could overtake the last log lines.
    if (journals.needsFinishing) await journals.answer({ verb: 'flush' });
    if (ending.kind === 'committed') return;
    if (ending.kind === 'suspend') return void (await settleSuspension(this.backend, claimed, ending));
    const verdict = ending.kind === 'succeed' ? ending : verdictOn(claimed, ending);
    await this.backend.store.write({ settle: [{ id: claimed.id, fence: claimed.fence, verdict }] });
  }
}

function endOf(running: Running): Promise<void> {
  if (!running.mayBeStuck) return running.ended;
  const stopAwaiting = (): void => {
    if (running.mayBeStuck) running.awaited = false;
  };
  return Promise.race([running.ended, sleep(STUCK_WAIT_MS).then(stopAwaiting)]);
}

/** With no jitter, so that a test knows when a retry is due. */
function verdictOn(claimed: Claimed, failure: AttemptFailure): Verdict {
  const { error, ...decision } = afterFailure(unpackPolicy(claimed.policy), claimed, failure, () => 0);
  return { ...decision, failure: toFailure(error) };
}
