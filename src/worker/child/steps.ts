/** Joins an attempt to the replay of its journal. */
import type { StoredFile } from '../../files/layout.js';
import { type Policy, unpackPolicy } from '../../lifecycle/policy.js';
import type { AttemptFailure } from '../../lifecycle/retries.js';
import type { OperationError, Progress } from '../../protocol/wire.js';
import type { JournalAnswer, JournalRequest, ReplayHost, Suspended } from '../../steps/host.js';
import { Replay } from '../../steps/replay.js';
import type { AnyTaskOptions } from '../../task/options.js';
import type { Log } from '../../telemetry/log.js';
import type { Span } from '../../telemetry/tracing.js';
import type { Run } from './run.js';

/** An attempt has no replay until it first needs one, so a task that uses no steps pays nothing for them. */
export function replayOf(run: Run): Replay {
  run.replay ??= new Replay(new RunAsHost(run));
  return run.replay;
}

class RunAsHost implements ReplayHost {
  readonly id: string;
  readonly fence: string;
  readonly tenant: string;
  readonly task: AnyTaskOptions;
  readonly input: unknown;
  readonly policy: Policy;
  readonly hasJournal: boolean;
  readonly lineage: string | undefined;
  readonly span: Span | undefined;
  readonly maxInputBytes: number;
  readonly tasks: ReplayHost['tasks'];

  constructor(private readonly run: Run) {
    const { job, resources } = run;
    this.id = job.id;
    this.fence = job.fence;
    this.tenant = job.tenant;
    this.task = run.task;
    this.input = run.input;
    this.policy = unpackPolicy(job.policy);
    this.hasJournal = job.hasJournal === true;
    this.lineage = job.lineage;
    this.span = run.span;
    this.maxInputBytes = resources.setup.maxResultBytes;
    this.tasks = resources.tasks;
  }

  get files(): StoredFile[] {
    return this.run.files ?? [];
  }

  get stopped(): boolean {
    return this.run.stopped;
  }

  get ended(): boolean {
    return this.run.ended;
  }

  jitter(): number {
    return this.run.resources.setup.noJitter ? 0 : Math.random();
  }

  ask(request: JournalRequest): Promise<JournalAnswer> {
    return this.run.ask(request);
  }

  lastProgress(): string | undefined {
    return this.run.progress && JSON.stringify(this.run.progress);
  }

  progress(progress: Progress): void {
    this.run.context?.progress(progress);
  }

  stepped(): void {
    this.run.channel.post({ kind: 'stepped', key: this.run.job.key });
  }

  stepFailed(step: string, { code, message, detail }: OperationError, retryInMs: number): void {
    this.#log.warn({ step, code, detail, retryInMs }, `A step failed, and will be tried again. ${message}`);
  }

  stepGiven(step: string): void {
    this.run.output?.stepGiven(step);
  }

  tryAbandoned(step: string): void {
    if (!this.run.ended) this.run.output?.tryFailed(step);
  }

  abortSignal(): void {
    this.run.controller.abort(new DOMException('The handler has ended without this step.', 'AbortError'));
  }

  leave(ending: Suspended | AttemptFailure): void {
    this.run.leave(ending);
  }

  wentOn(how: string, lingerMs: number | undefined): void {
    const cause = `The handler was suspended while it did work outside any step, and then ${how}.`;
    const effect =
      lingerMs === undefined ? 'That is ignored until the operation wakes.' : 'So the operation runs again.';
    this.#log.warn(`${cause} ${effect} Put that work in a ctx.step.`);
    const { id, fence } = this;
    if (lingerMs !== undefined)
      void this.run.resources.host?.callStore?.({ verb: 'linger', values: [{ id, fence }, lingerMs] });
  }

  get #log(): Log {
    const { task, id, tenant } = this.run.job;
    return this.run.resources.log.child({ task, id, tenant });
  }
}
