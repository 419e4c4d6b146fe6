/** The gateway's side of the worker protocol. It keeps nothing that another gateway would need. */
import type { Backend } from '../backend/backend.js';
import type { Checkers } from '../operations/submit/checkers/pool.js';
import { isOutage, messageOf } from '../protocol/errors.js';
import { quote, suggest } from '../protocol/suggest.js';
import type { Reported, WorkAnswer, WorkRequest, WorkStatus } from '../protocol/work.js';
import { announcedCommits } from '../store/events.js';
import { boundedProgress } from '../task/progress.js';
import type { NativeAnswer, NativeCall, NativeRequest, NativeWorkAnswer } from '../worker/http/native.js';
import { Assignments } from './assignments.js';
import { Claims, type OnHangUp } from './claims.js';
import { RemoteFiles } from './files.js';
import { parseLease } from './lease.js';
import { NativeCalls } from './native-calls.js';
import { isLeaving, Presence } from './presence.js';
import { Reports, statusOf } from './reports.js';
import { Settlements } from './settlements.js';
import { Values } from './values.js';

const DEFAULT_LEASE_MS = 10_000;

export class RemoteWorkers {
  readonly files: RemoteFiles;
  readonly #backend: Backend;
  readonly #claims: Claims;
  readonly #presence: Presence;
  readonly #assignments: Assignments;
  readonly #reports: Reports;
  readonly #nativeCalls: NativeCalls;

  constructor(
    shared: Backend,
    checkers: Checkers,
    private readonly limits: WorkAnswer['limits'],
  ) {
    // A group commit carries the claims of one claimant, and the process's own worker has the shared one.
    const backend = { ...shared, commits: announcedCommits(shared) };
    this.#backend = backend;
    this.files = new RemoteFiles(backend);
    this.#claims = new Claims(backend);
    this.#presence = new Presence(backend);
    const values = new Values(backend.catalog, checkers, limits.result);
    const settlements = new Settlements(backend, this.files);
    this.#assignments = new Assignments(backend, this.#claims, settlements, values);
    this.#reports = new Reports(backend, settlements, values);
    this.#nativeCalls = new NativeCalls(backend, settlements, values);
  }

  async answer(request: NativeRequest, onHangUp: OnHangUp): Promise<NativeWorkAnswer> {
    const { worker, leaseMs = DEFAULT_LEASE_MS, renew = [], report = [], native } = request;
    const receivedAt = performance.now();
    const calls = native?.calls ?? [];
    const hasItems = renew.length + report.length + calls.length > 0;
    const unknown = worker.tasks.filter((task) => !this.#assignments.serves(task, request));
    const tasks = unknown.length > 0 ? worker.tasks.filter((task) => !unknown.includes(task)) : worker.tasks;
    // Its next request may be ten seconds away, so what it ends here no longer counts.
    const running = Math.max(0, (worker.running ?? 0) - report.filter(({ end }) => end).length);
    const described = { ...worker, tasks, running };
    const seen = isLeaving(worker) ? await this.#presence.left(described) : this.#presence.saw(described);

    const renewing = Promise.all(renew.map((renewal) => this.#renew(renewal, leaseMs)));
    const answering = Promise.all(
      native ? calls.map((call) => this.#nativeCalls.answer(call, native).catch(this.#callFailed)) : [],
    );
    const reporting = Promise.all(report.map((each) => this.#reports.apply(each, leaseMs).catch(this.#reportFailed)));
    // An ending may free what a claim needs, such as a serial key. A native success shares the claim's write.
    if (report.length > 0) await reporting;
    const taking = this.#assignments.claim(request, leaseMs, hasItems, onHangUp);
    const [renewed, answers, reported, taken] = await Promise.all([renewing, answering, reporting, taking, seen]);
    // This process's own worker hears nothing from the store of what these writes made ready.
    if (report.some(({ end }) => end) || calls.some(mayQueueWork)) this.#backend.events.emit('work');

    const answer: NativeWorkAnswer = { renewed, reported, claimed: [], limits: this.limits };
    if (unknown.length > 0) answer.unknown = unknown.map((task) => this.#unknown(task));
    if (!native) return { ...answer, claimed: taken.attempts };
    const heldMs = Math.max(0, taken.sentAt - receivedAt);
    const promptTasks = tasks.filter((task) => this.#backend.catalog.get(task)?.startsPromptly);
    return { ...answer, native: { answers, claimed: taken.claimed, heldMs, promptTasks } };
  }

  /** Ends the claims that are waiting. Renewals and reports are still answered. */
  stopClaims(): void {
    this.#claims.close();
  }

  async close(): Promise<void> {
    this.stopClaims();
    this.#presence.close();
    await this.#backend.commits.flushed();
  }

  #unknown(task: string): { task: string; message: string } {
    const names = this.#backend.catalog.offered.map(({ name }) => name);
    const fix = "Declare it in the gateway's tasks file, with run: remote().";
    return { task, message: `The gateway has no task ${quote(task)}. ${suggest(task, names)} ${fix}` };
  }

  #renew({ lease, progress }: NonNullable<WorkRequest['renew']>[number], leaseMs: number): Promise<WorkStatus> {
    const { id, fence } = parseLease(lease);
    return this.#backend.commits
      .renew({ id, fence, leaseMs, progress: progress && JSON.stringify(boundedProgress(progress)) })
      .then(statusOf, () => 'again');
  }

  readonly #callFailed = (error: unknown): NativeAnswer =>
    isOutage(error) ? 'again' : { kind: 'refused', cause: messageOf(error) };

  readonly #reportFailed = (err: unknown): Reported => {
    if (isOutage(err)) return { status: 'again' };
    this.#backend.log.error({ err }, "A remote worker's report could not be stored.");
    const error = {
      code: 'handler_error',
      message: "The worker's report could not be stored.",
      detail: messageOf(err),
    };
    return { status: 'refused', error };
  };
}

function mayQueueWork(call: NativeCall): boolean {
  return call.verb !== 'journal' || (call.request.verb === 'append' && call.request.children !== undefined);
}
