/**
 * A submit from the broker that cannot be accepted yet is stored as an operation of `raincheck.deferred:{task}`, so
 * that its message can be acknowledged. Only a process that knows the task claims that name.
 *
 * Labels, such as a stream or a sender, keep the order: a submit waits for the latest deferred submit with each label
 * that it must follow. A tenant's deferred submits of one task form two serial streams, so that few handlers wait at
 * once. One stream has the submits that wait for an earlier one, so they do not delay those that only wait for room.
 */

import type { Backend } from '../../backend/backend.js';
import type { ReplyAddress } from '../../broker/broker.js';
import { derivedId, randomId } from '../../lifecycle/ids.js';
import { packPolicy } from '../../lifecycle/policy.js';
import { RaincheckError } from '../../protocol/errors.js';
import { hasEnded } from '../../protocol/wire.js';
import type { OperationRecord, Submission, Terms } from '../../store/store.js';
import { applyAction } from '../apply-action.js';
import type { Reader } from '../read/reader.js';
import { INTERNAL_TENANT } from './follow-ups.js';
import { streamName } from './submission.js';
import type { Submitter } from './submitter.js';

/** The follow-up of each deferred submit. If the submit failed, expired or was canceled, it reports a refusal. */
export const DEFERRAL_END_TASK = 'raincheck.deferral-end';
/** No API key can name this tenant. It has no other operations, so listing it lists the deferred submits. */
const DEFERRED_TENANT = '(deferred)';
const PAGE = 100;
/** The cache is rebuilt, without the ended submits, when it passes twice its last rebuilt size plus this. */
const SPARE_ENTRIES = 10_000;

/** The follow-up removes an ended submit. A sweep must not do so first, since the refusal is built from its input. */
const KEEP_MS = 7 * 24 * 3_600_000;

/** The handlers enforce their own deadlines, so retries only cover a lost worker or an outage. */
const TERMS: Terms = {
  policy: packPolicy({ guarantee: 'at-least-once', retries: 12, backoffMs: 250, timeoutMs: Number.MAX_SAFE_INTEGER }),
  keepForMs: 0,
};

export const deferredTask = (task: string): string => `raincheck.deferred:${task}`;

/** The input of a deferred submit. This is a stored format. */
export interface DeferredSubmit {
  tenant: string;
  task: string;
  /** The message as it came. */
  body: string;
  id?: string;
  replyTo?: ReplyAddress;
  redelivered?: boolean;
  /** These three come from the gateway that took the message, since a worker with other settings may accept it. */
  callback?: string;
  publishesOutcome: boolean;
  waitMs: number;
  /** The labels by which later submits find this one. */
  labels: string[];
  /** The ids of the deferred submits that go first. */
  after: string[];
}

/** One gateway's view of the deferred submits, whichever gateway stored them. */
export class DeferredSubmits {
  /** The id of the latest deferred submit with each label. */
  readonly #latest = new Map<string, string>();
  /** The creation time of each listed submit. An id can be reused once its operation has been removed. */
  readonly #listed = new Map<string, number>();
  #maxEntries = SPARE_ENTRIES;

  constructor(
    private readonly backend: Backend,
    private readonly submitter: Submitter,
    private readonly reader: Reader,
  ) {}

  /** Updates the cache that `withLabels` reads, for these labels. With nothing deferred, it costs one read. */
  async refresh(labels: string[]): Promise<void> {
    if (this.#listed.size + this.#latest.size > this.#maxEntries) {
      this.#listed.clear();
      this.#latest.clear();
      await this.#readNew();
      this.#maxEntries = 2 * (this.#listed.size + this.#latest.size) + SPARE_ENTRIES;
    } else {
      await this.#readNew();
    }
    const ids = this.withLabels(labels);
    if (ids.length === 0) return;
    const ended = new Set(await this.backend.store.ended(ids));
    for (const label of labels) if (ended.has(this.#latest.get(label) as string)) this.#latest.delete(label);
  }

  /** The id of the latest deferred submit for each label that has one. */
  withLabels(labels: string[]): string[] {
    return [...new Set(labels.flatMap((label) => this.#latest.get(label) ?? []))];
  }

  /** A redelivery gets the same id. If the task is unknown here, `startWithinMs` makes the store end the wait. */
  toSubmission(
    submit: DeferredSubmit,
    { isTaskKnown, isBehind }: { isTaskKnown: boolean; isBehind: boolean },
  ): Submission {
    const { tenant, task, id: messageId, body, replyTo, waitMs } = submit;
    const id =
      messageId === undefined ? randomId() : derivedId(DEFERRED_TENANT, task, [messageId, body, replyTo ?? null]);
    return {
      id,
      ifExists: 'share',
      tenant: DEFERRED_TENANT,
      task: deferredTask(task),
      input: JSON.stringify(submit),
      terms: { ...TERMS, keepForMs: KEEP_MS, startWithinMs: isTaskKnown ? undefined : waitMs },
      priority: 0,
      order: {
        stream: streamName(deferredTask(task), isBehind ? `${tenant} behind` : tenant),
        serial: true,
        block: false,
      },
      followUps: [{ tenant: INTERNAL_TENANT, task: DEFERRAL_END_TASK, to: '{}', terms: TERMS, withResult: false }],
    };
  }

  async store(submission: Submission, labels: string[]): Promise<void> {
    const { kind, operation } = await this.submitter.accept(submission);
    // An identical message was just refused, so this one is a deliberate resend, and needs a new id.
    if (['failed', 'canceled'].includes(operation.status)) {
      submission.id = randomId();
      return this.store(submission, labels);
    }
    // A redelivery keeps its original place in the order, since later submits may already be waiting for it.
    if (kind === 'created' || !this.#listed.has(operation.id))
      for (const label of labels) this.#latest.set(label, operation.id);
    this.submitter.announceBuiltIn();
    if (submission.terms.startWithinMs !== undefined) this.backend.events.emit('due', submission.terms.startWithinMs);
  }

  /** Undefined if it has been removed. */
  async read(id: string): Promise<{ record: OperationRecord; submit: DeferredSubmit } | undefined> {
    const record = await this.reader.get(id, { input: true });
    return record && { record, submit: JSON.parse(record.input as string) as DeferredSubmit };
  }

  /** How long a deferred submit has waited, by the store's clock, and whether one ahead of it is still waiting. */
  async readTurn(id: string, after: string[]): Promise<{ waitedMs: number; isBehind: boolean }> {
    const [own, ...others] = await this.backend.store.get([id, ...after.filter((other) => other !== id)]);
    if (!own?.outlook) throw new RaincheckError('conflict', 'The deferred submit was canceled.');
    // A submit created after this one is a new message that reuses an id, and may itself be waiting for this one.
    const isBehind = others.some((other) => other && !hasEnded(other.status) && other.createdAt <= own.createdAt);
    return { waitedMs: own.outlook.now - own.createdAt, isBehind };
  }

  async remove(id: string, endedBy?: number): Promise<void> {
    await applyAction(this.backend, { kind: 'remove', endedBy }, [id]);
  }

  /** Lists submits from the newest back to the first known one. The cache changes only if every read succeeds. */
  async #readNew(): Promise<void> {
    const found: { id: string; createdAt: number; labels: string[] }[] = [];
    let cursor: string | undefined;
    // Usually the newest is already known.
    for (let limit = 1; ; limit = PAGE) {
      const page = await this.backend.store.list({ tenant: DEFERRED_TENANT, limit, cursor });
      const known = page.operations.findIndex(({ id, createdAt }) => this.#listed.get(id) === createdAt);
      const fresh = known < 0 ? page.operations : page.operations.slice(0, known);
      found.push(...(await Promise.all(fresh.map(async (each) => ({ ...each, labels: await this.#labelsOf(each) })))));
      cursor = page.next;
      if (known >= 0 || cursor === undefined) break;
    }
    for (const { id, createdAt, labels } of found.reverse()) {
      this.#listed.set(id, createdAt);
      for (const label of labels) this.#latest.set(label, id);
    }
  }

  async #labelsOf({ id, status }: OperationRecord): Promise<string[]> {
    return (!hasEnded(status) && (await this.read(id))?.submit.labels) || [];
  }
}
