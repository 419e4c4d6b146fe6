/** Applies a remote attempt's report: its start, output, logs, step and end, in that order. Each part is safe to repeat. */
import type { Backend } from '../backend/backend.js';
import type { Reported, ReportedEnding, WorkReport, WorkStatus } from '../protocol/work.js';
import { Misuse } from '../steps/misuse.js';
import type { Lease, Renewed, Settled } from '../store/store.js';
import { isTaskError } from '../task/task-error.js';
import { toAttemptFailure } from '../task/thrown.js';
import type { Ending } from '../worker/port.js';
import { findHeld, type HeldAttempt, parseLease } from './lease.js';
import { endingOf } from './reported-ending.js';
import { storeLogs } from './reported-logs.js';
import { ReportedOutput } from './reported-output.js';
import { ReportedSteps } from './reported-steps.js';
import type { Settlements } from './settlements.js';
import type { Failure } from './value-jobs.js';
import type { Values } from './values.js';

export function statusOf(answer: Renewed | Settled): WorkStatus {
  return answer === 'held' || answer === 'applied' ? 'ok' : answer;
}

export class Reports {
  readonly #output: ReportedOutput;

  constructor(
    private readonly backend: Backend,
    private readonly settlements: Settlements,
    private readonly values: Values,
  ) {
    this.#output = new ReportedOutput(backend);
  }

  async apply(report: WorkReport, leaseMs: number): Promise<Reported> {
    const { store, commits } = this.backend;
    const { start, end } = report;
    const lease = parseLease(report.lease);
    const renew = async (): Promise<WorkStatus> =>
      statusOf(await commits.renew({ id: lease.id, fence: lease.fence, leaseMs }));
    // Only the store's answer to a write tells a cancel from a lost lease.
    const notHeld = async (): Promise<Reported> => ({ status: end ? await this.#release(lease, end) : await renew() });
    const attempt = start && (await renew()) !== 'ok' ? undefined : await findHeld(store, lease);
    if (!attempt) return notHeld();

    try {
      return (await this.#applyParts(attempt, report)) ?? (await notHeld());
    } catch (thrown) {
      if (!(thrown instanceof Misuse || isTaskError(thrown))) throw thrown;
      const failure = (thrown instanceof Misuse ? thrown.failure : toAttemptFailure(thrown)) as Failure;
      if (!end) return { status: 'refused', error: failure.error };
      return {
        status: await this.#settle(attempt, end, failure, new ReportedSteps(this.backend, this.values, attempt)),
      };
    }
  }

  /** Resolves to undefined if the lease is lost on the way. */
  async #applyParts(
    attempt: HeldAttempt,
    { number, start, output = [], logs, step, end }: WorkReport,
  ): Promise<Reported | undefined> {
    let steps = new ReportedSteps(this.backend, this.values, attempt);
    if (logs?.length) await storeLogs(this.backend, attempt, number, logs);
    const listed = start ? await steps.list() : undefined;
    const plan = step && (await steps.plan(step));
    const hasEnded = end && end.type !== 'handed-back' && end.type !== 'crashed';
    if (output.length > 0 || step || hasEnded || (start && attempt.hasOutput)) {
      const isHeld = await this.#output.store(attempt, {
        number,
        items: output,
        step: step && { name: step.name, retries: plan?.outcome.type === 'wait' },
        ending: hasEnded ? { failed: !['result', 'wait', 'retry-later'].includes(end.type) } : undefined,
        storedSteps: () => steps.storedSteps(),
      });
      if (!isHeld) return undefined;
    }
    if (plan && !(await steps.write(plan.writes))) return undefined;
    if (!end) return { status: 'ok', steps: listed, step: plan?.outcome };

    if (plan) steps = new ReportedSteps(this.backend, this.values, attempt);
    const ending = await endingOf(attempt, end, steps, this.values);
    if (ending.kind === 'error')
      await steps.blame([...(end.blame ?? []), ...(end.type === 'step-error' ? [end.step] : [])]);
    return { status: await this.#settle(attempt, end, ending, steps) };
  }

  async #settle(attempt: HeldAttempt, end: ReportedEnding, ending: Ending, steps: ReportedSteps): Promise<WorkStatus> {
    const { metrics, clock } = this.backend;
    const { task, startedAt = 0 } = attempt;
    const failures =
      ending.kind !== 'succeed' && attempt.failures > 0 && (await hasStepped(steps, startedAt)) ? 0 : attempt.failures;
    // A worker that has crashed may not know of the files that it began.
    const hasFiles =
      ending.kind === 'succeed' ? ending.files !== undefined : end.files !== undefined || end.type === 'crashed';
    const settled = await this.settlements.settle({ ...attempt, failures }, ending, hasFiles);
    if (settled === 'applied') metrics.ran(task, Math.max(0, clock.now() - startedAt));
    return statusOf(settled);
  }

  async #release(lease: Lease, { files }: ReportedEnding): Promise<WorkStatus> {
    return statusOf(await this.settlements.release(lease, files !== undefined));
  }
}

/** A step that this attempt stored has set the operation's failures to 0, since its claim counted them. */
async function hasStepped(steps: ReportedSteps, startedAt: number): Promise<boolean> {
  const { history } = await steps.journal.get();
  return [...history.steps.values()].some(({ kind, outcome }) => kind === 'step' && outcome && outcome.at >= startedAt);
}
