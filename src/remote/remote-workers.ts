/** The gateway's side of the worker protocol. It keeps nothing that another gateway would need. */
import type { Backend } from '../backend/backend.js';
import { linkTo } from '../files/layout.js';
import { unpackPolicy } from '../lifecycle/policy.js';
import type { Checkers } from '../operations/submit/checkers/pool.js';
import { messageOf, RaincheckError } from '../protocol/errors.js';
import { quote, suggest } from '../protocol/suggest.js';
import {
  MAX_CLAIM_WAIT_MS,
  MAX_WORK_ITEMS,
  type RemoteAttempt,
  type Reported,
  type WorkAnswer,
  type WorkRequest,
  type WorkStatus,
} from '../protocol/work.js';
import { announcedCommits } from '../store/events.js';
import type { Claimed } from '../store/store.js';
import { boundedProgress } from '../task/progress.js';
import { uploadsIn, withUploads } from '../task/stored-input.js';
import { isBuiltIn } from '../task/task.js';
import type { NativeAnswer, NativeCall, NativeRequest, NativeWorkAnswer } from '../worker/http/native.js';
import type { Ending } from '../worker/port.js';
import { Claims, type OnHangUp, type Taken } from './claims.js';
import { RemoteFiles } from './files.js';
import { leaseText, parseLease } from './lease.js';
import { NativeCalls } from './native-calls.js';
import { Presence } from './presence.js';
import { Reports, statusOf } from './reports.js';
import { Settlements } from './settlements.js';
import { Values } from './values.js';

const DEFAULT_LEASE_MS = 10_000;
const NOTHING: Taken = { claimed: [], sentAt: 0 };

export class RemoteWorkers {
  readonly files: RemoteFiles;
  readonly #backend: Backend;
  readonly #claims: Claims;
  readonly #presence: Presence;
  readonly #values: Values;
  readonly #settlements: Settlements;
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
    this.#values = new Values(backend.catalog, checkers, limits.result);
    this.#settlements = new Settlements(backend, this.files);
    this.#reports = new Reports(backend, this.#settlements, this.#values);
    this.#nativeCalls = new NativeCalls(backend, this.#settlements, this.#values);
  }

  async answer(request: NativeRequest, onHangUp: OnHangUp): Promise<NativeWorkAnswer> {
    const { worker, leaseMs = DEFAULT_LEASE_MS, renew = [], report = [], native } = request;
    const receivedAt = performance.now();
    const calls = native?.calls ?? [];
    const hasItems = renew.length + report.length + calls.length > 0;
    const unknown = worker.tasks.filter((task) => !this.#serves(task, request));
    const seen = this.#presence.saw(
      unknown.length > 0 ? { ...worker, tasks: worker.tasks.filter((task) => !unknown.includes(task)) } : worker,
    );

    const renewing = Promise.all(renew.map((renewal) => this.#renew(renewal, leaseMs)));
    const answering = Promise.all(
      native ? calls.map((call) => this.#nativeCalls.answer(call, native).catch(this.#callFailed)) : [],
    );
    const reporting = Promise.all(report.map((each) => this.#reports.apply(each, leaseMs).catch(this.#reportFailed)));
    // An ending may free what a claim needs, such as a serial key. A native success shares the claim's write.
    if (report.length > 0) await reporting;
    const taking = this.#claim(request, hasItems, onHangUp);
    const [renewed, answers, reported, taken] = await Promise.all([renewing, answering, reporting, taking, seen]);
    // This process's own worker hears nothing from the store of what these writes made ready.
    if (report.some(({ end }) => end) || calls.some(mayQueueWork)) this.#backend.events.emit('work');

    const answer: NativeWorkAnswer = { renewed, reported, claimed: [], limits: this.limits };
    if (unknown.length > 0) answer.unknown = unknown.map((task) => this.#unknown(task));
    if (native) answer.native = { answers, claimed: taken.claimed, heldMs: Math.max(0, taken.sentAt - receivedAt) };
    else answer.claimed = taken.attempts;
    return answer;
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

  /** Only Raincheck's own worker can run a built-in task, such as the `onFailure` hook. */
  #serves(task: string, { native }: NativeRequest): boolean {
    return this.#backend.catalog.terms.has(task) && (native !== undefined || !isBuiltIn(task));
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

  /** The leases are provisional, so those of an answer that is lost cost nothing. See `Claim.provisional`. */
  async #claim(
    request: NativeRequest,
    hasItems: boolean,
    onHangUp: OnHangUp,
  ): Promise<Taken & { attempts: RemoteAttempt[] }> {
    const { worker, leaseMs = DEFAULT_LEASE_MS, claim, native } = request;
    if (!claim?.limit) return { ...NOTHING, attempts: [] };
    const wanted = new Map(
      (native?.tasks ?? worker.tasks.map((name) => ({ name, limit: undefined }))).map(({ name, limit }) => [
        name,
        limit,
      ]),
    );
    const tasks = this.#backend.catalog.tasks
      .filter(({ name }) => wanted.has(name) && this.#serves(name, request))
      .map(({ name, limits }) => ({ ...limits, limit: wanted.get(name) }));
    const limit = Math.min(MAX_WORK_ITEMS, claim.limit);
    const waitMs = hasItems ? 0 : Math.min(MAX_CLAIM_WAIT_MS, claim.waitMs ?? 0);
    let hasHungUp = false;
    onHangUp(() => {
      hasHungUp = true;
    });
    const taken = await this.#claims
      .take({ worker: worker.name, leaseMs, provisional: true, limit, tasks }, waitMs, onHangUp)
      // The worker must still hear what became of its other items.
      .catch((error: unknown) => (hasItems ? NOTHING : Promise.reject(error)));
    if (hasHungUp) {
      const detail = 'Its worker had hung up.';
      await Promise.all(taken.claimed.map((each) => this.#drop(each, { kind: 'handed-back', detail, notBegun: true })));
      return { ...NOTHING, attempts: [] };
    }
    if (!native) return { ...taken, attempts: await this.#withInputs(taken.claimed, remoteAttempt) };
    const needsCheck = ({ task }: Claimed): boolean =>
      this.#values.hasSchema(task, 'input') && !native.checksInput.includes(task);
    if (!taken.claimed.some(needsCheck)) return { ...taken, attempts: [] };
    const checked = await this.#withInputs(taken.claimed.filter(needsCheck), withInput);
    return { ...taken, claimed: [...taken.claimed.filter((each) => !needsCheck(each)), ...checked], attempts: [] };
  }

  /** Leaves out, and fails, an operation whose input no longer fits its task's schema. */
  async #withInputs<Given>(claimed: Claimed[], give: (claimed: Claimed, input: string) => Given): Promise<Given[]> {
    const given = await Promise.all(
      claimed.map(async (each) => {
        const input = await this.#values.input(each);
        if (typeof input !== 'string') await this.#drop(each, input);
        return typeof input === 'string' ? [give(each, input)] : [];
      }),
    );
    return given.flat();
  }

  /** If this fails, the provisional lease lapses. */
  async #drop(claimed: Claimed, ending: Ending): Promise<void> {
    await this.#settlements.settle(claimed, ending, false).catch(() => undefined);
    this.#backend.events.emit('work');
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

function isOutage(error: unknown): boolean {
  return error instanceof RaincheckError && error.code === 'unavailable';
}

function remoteAttempt(claimed: Claimed, input: string): RemoteAttempt {
  const { id, task, tenant, attempt, serial, alone } = claimed;
  const { timeoutMs, traceparent } = unpackPolicy(claimed.policy);
  const links = Object.entries(uploadsIn(claimed.input)).map(([name, file]) => [name, linkTo(id, file)]);
  const uploads = links.length > 0 ? Object.fromEntries(links) : undefined;
  const marks = { serial: serial || undefined, alone: alone || undefined };
  return { lease: leaseText(claimed), id, task, tenant, attempt, input, uploads, timeoutMs, traceparent, ...marks };
}

function withInput(claimed: Claimed, input: string): Claimed {
  const uploads = uploadsIn(claimed.input);
  return { ...claimed, input: Object.keys(uploads).length > 0 ? withUploads(input, uploads) : input };
}
