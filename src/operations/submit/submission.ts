/** Checks a request, and turns it into what the store accepts. Nothing is stored if this throws. */

import type { ServedTask } from '../../backend/catalog.js';
import { gatesOf, type TenantLimits } from '../../lifecycle/gates.js';
import { randomId } from '../../lifecycle/ids.js';
import type { Duration } from '../../protocol/duration.js';
import { invalid } from '../../protocol/errors.js';
import type { Json } from '../../protocol/json.js';
import { requireKey, shown } from '../../protocol/keys.js';
import { joinTags, requireTags } from '../../protocol/tags.js';
import type { Order, Submission } from '../../store/store.js';
import { type CheckedInput, checkInput } from '../../task/check-input.js';
import { atOf, delayOf, delayUntil, priorityOf } from '../../task/start-options.js';
import { withPins } from '../../task/stored-input.js';
import { limitsOf } from '../../task/tenant-limits.js';
import { publishOutcome } from './follow-ups.js';

export interface SubmitOptions {
  /** A repeat with the same key answers with the first operation. */
  idempotencyKey?: string;
  /** With `sequence`: a name that numbers its submits from 1. */
  sender?: string;
  sequence?: number;
  delay?: Duration;
  /** When to start: a `Date`, or an ISO time with its offset. One that is past means now. */
  at?: Date | string;
  /** Up to 10, besides the task's own. */
  tags?: string[];
  /** From -100 to 100, higher first. */
  priority?: number;
  /** A URL to call when the operation ends. */
  callback?: string;
  /** The W3C trace context that the operation continues. */
  traceparent?: string;
}

export const SUBMIT_OPTIONS: (keyof SubmitOptions)[] = [
  'idempotencyKey',
  'sender',
  'sequence',
  'delay',
  'at',
  'tags',
  'priority',
  'callback',
  'traceparent',
];

/** An input built by one of our routes. Built-in tasks take only this class, which no caller can send. */
export class BuiltInInput implements Json {
  readonly text: string;

  constructor(readonly value: unknown) {
    this.text = JSON.stringify(value);
  }
}

export interface SubmitRequest {
  tenant: string;
  task: ServedTask;
  input: Json;
  options: SubmitOptions;
  gapTimeoutMs: number;
  /** The store's time. */
  now: number;
  /** Worked out from the task, unless they are given. */
  limits?: TenantLimits;
  /** The names of the files that came with it. */
  uploads?: string[];
}

type NamedRequest = Pick<SubmitRequest, 'options' | 'gapTimeoutMs'>;

export async function toSubmission(request: SubmitRequest, check = checkInput): Promise<Submission> {
  const { tenant, task, input } = request;
  const { key, sender, priority, delayMs, tags } = checkOptions(request);
  const repeatable = key !== undefined || sender !== undefined;
  const checked = await check(task.options, input, { tenant, repeatable, uploads: request.uploads });
  const limits = request.limits ?? task.tenantLimits ?? (await limitsOf(task.options, tenant));
  const id = checked.id ?? randomId();
  const text = withPins(input.text, checked.pins);
  const submission = submissionOf(
    task,
    { id, tenant, input: text, terms: task.terms, priority, delayMs },
    checked,
    limits,
  );
  if (tags) submission.tags = joinTags(submission.tags, tags);
  submission.key = key;
  submission.sender = sender;
  submission.fingerprint = checked.fingerprint;
  submission.maxQueued = limits.maxQueued;
  return submission;
}

/** Adds what the task's own options decide, for a caller's submit or a child. */
export function submissionOf(
  task: ServedTask,
  {
    id,
    tenant,
    input,
    terms,
    priority,
    delayMs,
  }: Pick<Submission, 'id' | 'tenant' | 'input' | 'terms' | 'priority' | 'delayMs'>,
  { orderKey, limitKey, tags }: Pick<CheckedInput, 'orderKey' | 'limitKey' | 'tags'>,
  limits: TenantLimits,
): Submission {
  const { identity } = task.options;
  const submission: Submission = {
    id,
    ifExists: identity && (task.policy.guarantee === 'at-most-once' ? 'share' : 'reopen'),
    awaitsFetch: identity && task.policy.keepAfterFetchMs !== undefined ? true : undefined,
    tenant,
    task: task.name,
    input,
    terms,
    priority,
    delayMs,
    order: orderOf(task, orderKey),
    gates: task.tenantLimits ? undefined : gatesOf(limits, limitKey),
    tags: tags?.length ? tags : undefined,
  };
  if (task.publishesOutcomes) submission.followUps = [publishOutcome(submission)];
  return submission;
}

/** Runs the checks that need no input, except for the callback's. */
export function checkOptions(
  request: NamedRequest & Pick<SubmitRequest, 'task' | 'now'>,
): Pick<Submission, 'key' | 'sender' | 'priority' | 'delayMs' | 'tags'> {
  const { task, options } = request;
  const { key, sender } = repeatNamesOf(request);
  if (task.policy.guarantee === 'exactly-once' && key === undefined && sender === undefined) {
    throw invalid(
      `Task "${task.name}" is exactly-once, so a repeat must be recognisable. ` +
        'Send an Idempotency-Key, or Raincheck-Sender with Raincheck-Sequence.',
    );
  }
  const delayMs = delayUntil(atOf(options), request.now) ?? delayOf(options);
  const tags = options.tags === undefined ? undefined : joinTags(requireTags(options.tags, "The submit's tags"));
  return { key, sender, priority: priorityOf(options), delayMs, tags };
}

/** The idempotency key and the sender that identify a repeat of this request, in their stored form. */
export function repeatNamesOf(request: NamedRequest): Pick<Submission, 'key' | 'sender'> {
  const { idempotencyKey: key } = request.options;
  return { key: key === undefined ? undefined : storableKey(key, 'The idempotency key'), sender: senderOf(request) };
}

export function streamName(stream: string, key: string): string {
  return JSON.stringify([stream, key]);
}

function storableKey(text: unknown, what: string): string {
  return JSON.stringify(requireKey(text, what));
}

function senderOf({ options: { sender, sequence }, gapTimeoutMs }: NamedRequest): Submission['sender'] {
  if (sender === undefined && sequence === undefined) return undefined;
  if (sender === undefined || sequence === undefined) {
    throw invalid(
      'A sender and a sequence number go together. Send both Raincheck-Sender and Raincheck-Sequence, or neither.',
    );
  }
  if (!Number.isSafeInteger(sequence) || sequence < 1) {
    throw invalid(
      `The sequence number must be a positive integer below 2^53, not ${shown(sequence)}. A sender counts from 1.`,
    );
  }
  return { name: storableKey(sender, "The sender's name"), number: sequence, gapTimeoutMs };
}

function orderOf({ options: { order }, stream }: ServedTask, key: string | undefined): Order | undefined {
  if (!order || key === undefined) return undefined;
  return {
    stream: streamName(stream as string, key),
    serial: order.mode === 'serial',
    block: order.onFailure === 'block',
  };
}
