/**
 * A broker submit that cannot be accepted yet is stored as an operation of `raincheck.deferred:{task}`, so the broker can
 * be acknowledged. Only a process that knows the task claims that name.
 *
 * Order is kept by labels, such as a stream or a sender: a submit waits for the latest deferred one with a label that it
 * follows. A tenant's deferred submits of one task form two serial streams, so that few handlers wait at once. One has
 * those that are behind another of their stream or sender, which then hold up none of those that only need room.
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

/** Follows each deferred submit, and reports one that failed, expired or was canceled as refused. */
export const DEFERRAL_END_TASK = 'raincheck.deferral-end';
/** No key can name this tenant. It holds nothing else, so a list of it is the list of deferred submits. */
const DEFERRED_TENANT = '(deferred)';
const PAGE = 100;
/** The labels of ended submits are dropped once this many more are known than twice what was last found live. */
const SPARE_ENTRIES = 10_000;

/** Its follow-up removes an ended one. A sweep must not do so first, since a refusal is made from its input. */
const KEEP_MS = 7 * 24 * 3_600_000;

/** The handlers keep their own time, and a retry is only for a lost worker or an outage. */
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
  /** These three are as the gateway that took the message has them, since a worker may be the one to accept it. */
  callback?: string;
  publishesOutcome: boolean;
  waitMs: number;
  /** What later submits know it by. */
  labels: string[];
  /** The ids of the deferred submits that go first. */
  after: string[];
}

/** One gateway's view of the deferred submits, whichever gateway stored them. */
export class DeferredSubmits {
  /** The id of the latest deferred submit with each label. */
  readonly #latest = new Map<string, string>();
  /** When each listed one was created. An id can come again once its operation has been removed. */
  readonly #listed = new Map<string, number>();
  #maxEntries = SPARE_ENTRIES;

  constructor(
    private readonly backend: Backend,
    private readonly submitter: Submitter,
    private readonly reader: Reader,
  ) {}

  /** Brings `withLabels` up to date for these labels. With nothing deferred, it is one read. */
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

  /** The id is the same for a redelivery. Only a submit whose task is unknown here needs the store to end its wait. */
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
    // The same message has just been refused, so this one was sent again on purpose.
    if (['failed', 'canceled'].includes(operation.status)) {
      submission.id = randomId();
      return this.store(submission, labels);
    }
    // A redelivery keeps its first place, which later submits may already follow.
    if (kind === 'created' || !this.#listed.has(operation.id))
      for (const label of labels) this.#latest.set(label, operation.id);
    this.submitter.announceInternal();
    if (submission.terms.startWithinMs !== undefined) this.backend.events.emit('due', submission.terms.startWithinMs);
  }

  /** Undefined if it has been removed. */
  async read(id: string): Promise<{ record: OperationRecord; submit: DeferredSubmit } | undefined> {
    const record = await this.reader.get(id, { input: true });
    return record && { record, submit: JSON.parse(record.input as string) as DeferredSubmit };
  }

  /** How long a deferred submit has waited on the store's clock, and whether one that goes first is still waiting. */
  async readTurn(id: string, after: string[]): Promise<{ waitedMs: number; isBehind: boolean }> {
    const [own, ...others] = await this.backend.store.get([id, ...after.filter((other) => other !== id)]);
    if (!own?.outlook) throw new RaincheckError('conflict', 'The deferred submit was canceled.');
    // One that was created later is a new message under an old id, and may itself be waiting for this one.
    const isBehind = others.some((other) => other && !hasEnded(other.status) && other.createdAt <= own.createdAt);
    return { waitedMs: own.outlook.now - own.createdAt, isBehind };
  }

  async remove(id: string, endedBy?: number): Promise<void> {
    await applyAction(this.backend, { kind: 'remove', endedBy }, [id]);
  }

  /** Reads from the newest back to one that is already known, and changes nothing unless all of that succeeds. */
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
