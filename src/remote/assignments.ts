/** Turns a remote worker's claim into the attempts that it is sent. */
import type { Backend } from '../backend/backend.js';
import { unpackPolicy } from '../lifecycle/policy.js';
import { MAX_CLAIM_WAIT_MS, MAX_WORK_ITEMS, type RemoteAttempt } from '../protocol/work.js';
import type { ClaimableTask, Claimed } from '../store/store.js';
import { hasUploads, uploadsIn, withUploads } from '../task/stored-input.js';
import { isBuiltIn } from '../task/task.js';
import { uploadLinks } from '../worker/child/open.js';
import type { NativeRequest, NativeWork } from '../worker/http/native.js';
import type { Ending } from '../worker/port.js';
import type { Claims, OnHangUp, Taken } from './claims.js';
import { leaseText } from './lease.js';
import type { Settlements } from './settlements.js';
import type { Values } from './values.js';

/** Raincheck's own worker is sent `claimed`, and any other `attempts`. */
type Assigned = Taken & { attempts: RemoteAttempt[] };

const NOTHING: Assigned = { claimed: [], attempts: [], sentAt: 0 };

export class Assignments {
  constructor(
    private readonly backend: Backend,
    private readonly claims: Claims,
    private readonly settlements: Settlements,
    private readonly values: Values,
  ) {}

  /** Only Raincheck's own worker can run a built-in task, such as the `onFailure` hook. */
  serves(task: string, { native }: NativeRequest): boolean {
    return this.backend.catalog.terms.has(task) && (native !== undefined || !isBuiltIn(task));
  }

  /** The leases are provisional, so those of an answer that is lost cost nothing. With `hasItems`, it neither waits nor rejects. */
  async claim(request: NativeRequest, leaseMs: number, hasItems: boolean, onHangUp: OnHangUp): Promise<Assigned> {
    const { worker, claim, native } = request;
    if (!claim?.limit) return NOTHING;
    const limit = Math.min(MAX_WORK_ITEMS, claim.limit);
    const waitMs = hasItems ? 0 : Math.min(MAX_CLAIM_WAIT_MS, claim.waitMs ?? 0);
    let hasHungUp = false;
    onHangUp(() => {
      hasHungUp = true;
    });
    const taken = await this.claims
      .take(
        { worker: worker.name, leaseMs, provisional: true, limit, tasks: this.#tasksFor(request) },
        waitMs,
        onHangUp,
      )
      .catch((error: unknown) => (hasItems ? NOTHING : Promise.reject(error)));
    if (hasHungUp) {
      const ending: Ending = { kind: 'handed-back', detail: 'Its worker had hung up.', notBegun: true };
      await Promise.all(taken.claimed.map((each) => this.#drop(each, ending)));
      return NOTHING;
    }
    if (native) return { ...taken, claimed: await this.#forNative(taken.claimed, native), attempts: [] };
    return { ...taken, attempts: await this.#withInputs(taken.claimed, remoteAttempt) };
  }

  /** A task's limits are the gateway's, whatever the worker's file says. */
  #tasksFor(request: NativeRequest): ClaimableTask[] {
    const asked: NativeWork['tasks'] = request.native?.tasks ?? request.worker.tasks.map((name) => ({ name }));
    const wanted = new Map(asked.map(({ name, limit }) => [name, limit]));
    return this.backend.catalog.tasks
      .filter(({ name }) => wanted.has(name) && this.serves(name, request))
      .map(({ name, limits }) => ({ ...limits, limit: wanted.get(name) }));
  }

  async #forNative(claimed: Claimed[], { checksInput }: NativeWork): Promise<Claimed[]> {
    const needsCheck = ({ task }: Claimed): boolean =>
      this.values.hasSchema(task, 'input') && !checksInput.includes(task);
    if (!claimed.some(needsCheck)) return claimed;
    return [
      ...claimed.filter((each) => !needsCheck(each)),
      ...(await this.#withInputs(claimed.filter(needsCheck), withInput)),
    ];
  }

  /** Leaves out, and fails, an operation whose input no longer fits its task's schema. */
  async #withInputs<Given>(claimed: Claimed[], give: (claimed: Claimed, input: string) => Given): Promise<Given[]> {
    const given = await Promise.all(
      claimed.map(async (each) => {
        const input = await this.values.input(each);
        if (typeof input !== 'string') await this.#drop(each, input);
        return typeof input === 'string' ? [give(each, input)] : [];
      }),
    );
    return given.flat();
  }

  /** If this fails, the provisional lease lapses. */
  async #drop(claimed: Claimed, ending: Ending): Promise<void> {
    await this.settlements.settle(claimed, ending, false).catch(() => undefined);
    this.backend.events.emit('work');
  }
}

function remoteAttempt(claimed: Claimed, input: string): RemoteAttempt {
  const { id, task, tenant, attempt, serial, alone } = claimed;
  const { timeoutMs, traceparent } = unpackPolicy(claimed.policy);
  const uploads = hasUploads(claimed.input) ? uploadLinks(claimed) : undefined;
  const marks = { serial: serial || undefined, alone: alone || undefined };
  return { lease: leaseText(claimed), id, task, tenant, attempt, input, uploads, timeoutMs, traceparent, ...marks };
}

function withInput(claimed: Claimed, input: string): Claimed {
  return { ...claimed, input: hasUploads(claimed.input) ? withUploads(input, uploadsIn(claimed.input)) : input };
}
