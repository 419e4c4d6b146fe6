import type { Step } from '../../protocol/wire.js';
import type { Plan } from '../../steps/call.js';
import { type NamedTask, planCall, planMap, planSubmit } from '../../steps/children.js';
import { insideStep } from '../../steps/misuse.js';
import type { Replay } from '../../steps/replay.js';
import { currentStep, planStep } from '../../steps/step.js';
import { planSleep, planWaitFor } from '../../steps/waits.js';
import type { Context } from '../../task/context.js';
import { boundedProgress } from '../../task/progress.js';
import type { ChildOptions, MapOptions, WaitForOptions } from '../../task/step-types.js';
import { hasUploads } from '../../task/stored-input.js';
import { traceparentOf } from '../../telemetry/tracing.js';
import { attemptLog } from './attempt-log.js';
import { storeFile } from './file.js';
import { openFile, uploadLinks } from './open.js';
import { emit } from './output.js';
import { usageError } from './resources.js';
import type { Run } from './run.js';
import { replayOf } from './steps.js';
import { transact } from './transaction.js';

const PROGRESS_EVERY_MS = 50;
/** This many reports may skip the throttle, so that one made just before a handler blocks is not delayed. */
const PROGRESS_BURST = 5;
const NO_UPLOADS = Object.freeze({});

/** `ctx`. Every member is an own property and every method is bound, so a handler can spread or destructure it. */
export class AttemptContext implements Context {
  /** Created on first use: most handlers use neither, and each costs more than a short attempt does. */
  static readonly #LAZY: Record<'signal' | 'log', PropertyDescriptor> = {
    signal: {
      enumerable: true,
      get(this: AttemptContext): AbortSignal {
        return this.#run.controller.signal;
      },
    },
    log: {
      enumerable: true,
      get(this: AttemptContext): Context['log'] {
        this.#log ??= attemptLog(this.#run);
        return this.#log;
      },
    },
  };

  readonly id: string;
  readonly task: string;
  readonly attempt: number;
  readonly tenant: string;
  readonly uploads: Context['uploads'];
  readonly maxResultBytes: number;
  readonly traceparent: string | undefined;
  declare readonly signal: AbortSignal;
  declare readonly log: Context['log'];
  readonly #run: Run;
  #log: Context['log'] | undefined;
  /** The throttle is a leaky bucket. This is when the reports sent so far will have drained from it. */
  #drainedAt = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(run: Run) {
    this.#run = run;
    this.id = run.job.id;
    this.task = run.job.task;
    this.attempt = run.job.attempt;
    this.tenant = run.job.tenant;
    this.uploads = hasUploads(run.job.input) ? uploadLinks(run.job) : NO_UPLOADS;
    this.maxResultBytes = run.resources.setup.maxResultBytes;
    this.traceparent = run.span && traceparentOf(run.span);
    Object.defineProperty(this, 'signal', AttemptContext.#LAZY.signal);
    Object.defineProperty(this, 'log', AttemptContext.#LAZY.log);
  }

  /** For a built-in task that works under its lease. */
  static runOf(context: Context): Run {
    return (context as AttemptContext).#run;
  }

  readonly file: Context['file'] = (name, data, options) => {
    const storing = storeFile(this.#run, name, data, options?.type);
    return this.#run.replay?.hold(storing) ?? storing;
  };

  readonly open: Context['open'] = (link, range) => {
    const opening = openFile(this.#run, link, range);
    return this.#run.replay?.hold(opening) ?? opening;
  };

  readonly emit: Context['emit'] = (value) => emit(this.#run, value);

  readonly transaction: Context['transaction'] = (work) => transact(this.#run, work);

  readonly step: Context['step'] = ((name, work) =>
    this.#call('step', name, (replay) => planStep(replay, name, work))) as Context['step'];

  readonly sleep: Context['sleep'] = ((name, length) =>
    this.#call('sleep', name, (replay) => planSleep(replay, name, length))) as Context['sleep'];

  readonly waitFor: Context['waitFor'] = ((name: string, options?: WaitForOptions) =>
    this.#call('signal', name, (replay) => planWaitFor(replay, name, options))) as Context['waitFor'];

  readonly call: Context['call'] = ((name: string, task: NamedTask, input?: unknown, options?: ChildOptions) =>
    this.#call('call', name, (replay) => planCall(replay, name, task, input, options))) as Context['call'];

  readonly map: Context['map'] = ((name: string, task: NamedTask, inputs: Iterable<unknown>, options?: MapOptions) =>
    this.#call('map', name, (replay) => planMap(replay, name, task, inputs, options))) as Context['map'];

  readonly submit: Context['submit'] = ((name: string, task: NamedTask, input?: unknown, options?: ChildOptions) =>
    this.#call('submit', name, (replay) => planSubmit(replay, name, task, input, options))) as Context['submit'];

  readonly progress: Context['progress'] = (progress) => {
    const { done, total, message } = progress ?? {};
    if (typeof done !== 'number' || !(total === undefined || typeof total === 'number')) {
      throw usageError('ctx.progress takes { done, total?, message? }, where done and total are numbers.');
    }
    // A NaN from 0 / 0 should not fail good work.
    if (!Number.isFinite(done)) return;
    this.#run.progress = boundedProgress({ done, total, message });
    // Check the clock here, since a handler that computes without yielding lets no timer fire.
    if (this.#drainedAt - performance.now() <= PROGRESS_EVERY_MS * (PROGRESS_BURST - 1)) this.#sendProgress();
    else this.#timer ??= setTimeout(() => this.#sendProgress(), PROGRESS_EVERY_MS);
  };

  #call(kind: Step['kind'], name: string, plan: (replay: Replay) => Plan): Promise<unknown> {
    const replay = replayOf(this.#run);
    return replay.call(kind, name, () => {
      const outer = currentStep(replay);
      if (!outer) return plan(replay);
      // The outer step awaits this call, which never settles, so nothing may wait for that step to end.
      outer.call.trying = undefined;
      throw insideStep(name, outer.call.name);
    });
  }

  #sendProgress(): void {
    const { channel, job, ended } = this.#run;
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#drainedAt = Math.max(this.#drainedAt, performance.now()) + PROGRESS_EVERY_MS;
    if (ended) return;
    channel.post({ kind: 'progress', key: job.key, progress: JSON.stringify(this.#run.progress) });
    void channel.flush();
  }
}
