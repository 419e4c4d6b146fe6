/** The queues in which requests wait for the group commit's next write. */
import { BATCH_BYTES, BATCH_ITEMS } from './limits.js';
import type { Acceptance, Submission } from './store.js';

/** A full backlog refuses requests, so that a slow store cannot make this process's memory grow without bound. */
export const BACKLOG_ITEMS = 20_000;
const BACKLOG_BYTES = 256 * 2 ** 20;
/** One tenant's submits may fill at most this many times the room that is still free, so others always have some. */
const TENANT_SHARE = 3;

export interface Pending<Request, Answer> {
  request: Request;
  bytes: number;
  since: number;
  resolve(answer: Answer): void;
  reject(error: unknown): void;
}

/** The waiting requests of one verb, oldest first. */
export class Backlog<Request, Answer> {
  readonly waiting: Pending<Request, Answer>[] = [];
  bytes = 0;

  get isFull(): boolean {
    return this.waiting.length >= BACKLOG_ITEMS || this.bytes >= BACKLOG_BYTES;
  }

  add(request: Request, bytes: number): Promise<Answer> {
    this.bytes += bytes;
    return new Promise((resolve, reject) => {
      this.waiting.push({ request, bytes, since: performance.now(), resolve, reject });
    });
  }

  take(most = BATCH_ITEMS): Pending<Request, Answer>[] {
    let count = 0;
    let bytes = 0;
    for (const pending of this.waiting) {
      if (count >= most || bytes >= BATCH_BYTES) break;
      count++;
      bytes += pending.bytes;
    }
    this.bytes -= bytes;
    return this.waiting.splice(0, count);
  }

  takeOlderThan(time: number): Pending<Request, Answer>[] {
    const firstFresh = this.waiting.findIndex(({ since }) => since >= time);
    const stale = this.waiting.splice(0, firstFresh < 0 ? this.waiting.length : firstFresh);
    for (const { bytes } of stale) this.bytes -= bytes;
    return stale;
  }
}

type PendingSubmit = Pending<Submission, Acceptance>;

/** Shares the backlog's room, and the places in each write, among tenants. A tenant's own submits keep their order. */
export class SubmitBacklog extends Backlog<Submission, Acceptance> {
  readonly #held = new Map<string, { count: number; bytes: number }>();

  hasRoomFor(tenant: string): boolean {
    const { count = 0, bytes = 0 } = this.#held.get(tenant) ?? {};
    return (
      count < TENANT_SHARE * (BACKLOG_ITEMS - this.waiting.length) &&
      bytes < TENANT_SHARE * (BACKLOG_BYTES - this.bytes)
    );
  }

  override add(submission: Submission, bytes: number): Promise<Acceptance> {
    const held = this.#held.get(submission.tenant) ?? { count: 0, bytes: 0 };
    if (held.count++ === 0) this.#held.set(submission.tenant, held);
    held.bytes += bytes;
    return super.add(submission, bytes);
  }

  override take(most: number = BATCH_ITEMS): PendingSubmit[] {
    const fitsOneWrite = this.waiting.length <= most && this.bytes < BATCH_BYTES;
    return this.#release(fitsOneWrite || this.#held.size === 1 ? super.take(most) : this.#takeInTurn(most));
  }

  override takeOlderThan(time: number): PendingSubmit[] {
    return this.#release(super.takeOlderThan(time));
  }

  /** Takes each tenant's first submit, then each one's second, and so on. The taken and the rest stay oldest first. */
  #takeInTurn(most: number): PendingSubmit[] {
    const rounds: PendingSubmit[][] = [];
    const seen = new Map<string, number>();
    for (const pending of this.waiting) {
      const round = seen.get(pending.request.tenant) ?? 0;
      seen.set(pending.request.tenant, round + 1);
      if (round >= most) continue;
      rounds[round] ??= [];
      rounds[round].push(pending);
    }
    const chosen = new Set<PendingSubmit>();
    let bytes = 0;
    for (const pending of rounds.flat()) {
      if (chosen.size >= most || bytes >= BATCH_BYTES) break;
      chosen.add(pending);
      bytes += pending.bytes;
    }
    this.bytes -= bytes;
    const all = this.waiting.splice(0);
    for (const pending of all) if (!chosen.has(pending)) this.waiting.push(pending);
    return all.filter((pending) => chosen.has(pending));
  }

  #release(taken: PendingSubmit[]): PendingSubmit[] {
    for (const { request, bytes } of taken) {
      const held = this.#held.get(request.tenant) as { count: number; bytes: number };
      held.bytes -= bytes;
      if (--held.count === 0) this.#held.delete(request.tenant);
    }
    return taken;
  }
}
