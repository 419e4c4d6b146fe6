/** Checks a request, and turns it into what the store accepts. Nothing is stored if this throws. */
import { derivedId, digest, randomId } from '../lifecycle/ids.js';
import { DURATION_FORM, type Duration, durationHint, parseDuration } from '../protocol/duration.js';
import { messageOf, RaincheckError } from '../protocol/errors.js';
import type { Json } from '../protocol/json.js';
import { toPlain } from '../protocol/plain.js';
import { quote } from '../protocol/suggest.js';
import type { Order, Submission } from '../store/store.js';
import { validate } from '../task/validate.js';
import type { ServedTask } from './catalog.js';
import { publishOutcome } from './follow-ups.js';

/** For an idempotency key, a sender's name and a stream's key. */
export const MAX_KEY_LENGTH = 255;

export interface SubmitOptions {
  /** A repeat with the same key answers with the first operation. */
  idempotencyKey?: string;
  /** With `sequence`: a name that numbers its submits from 1. */
  sender?: string;
  sequence?: number;
  delay?: Duration;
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
  'priority',
  'callback',
  'traceparent',
];

export interface SubmitRequest {
  tenant: string;
  task: ServedTask;
  input: Json;
  options: SubmitOptions;
  gapTimeoutMs: number;
}

export async function toSubmission(request: SubmitRequest): Promise<Submission> {
  const { tenant, task, input, options } = request;
  const key =
    options.idempotencyKey === undefined ? undefined : storableKey(options.idempotencyKey, 'The idempotency key');
  const sender = senderOf(request);
  const repeatable = key !== undefined || sender !== undefined;
  if (task.policy.guarantee === 'exactly-once' && !repeatable) {
    throw invalid(
      `Task "${task.name}" is exactly-once, so a repeat must be recognisable. ` +
        'Send an Idempotency-Key, or Raincheck-Sender with Raincheck-Sequence.',
    );
  }
  // Before the schema, which may change the value that it is given.
  const fingerprint = repeatable ? digest([task.name, input.value]).slice(0, 32) : undefined;
  const value = await parseInput(task, input);
  const { identity, maxQueued } = task.options;
  const submission: Submission = {
    id: identity ? identify(tenant, task, value) : randomId(),
    ifExists: identity && (task.policy.guarantee === 'at-most-once' ? 'share' : 'reopen'),
    awaitsFetch: identity && task.policy.keepAfterFetchMs !== undefined ? true : undefined,
    tenant,
    task: task.name,
    input: input.text,
    terms: task.terms,
    priority: priorityOf(options),
    delayMs: delayOf(options),
    key,
    sender,
    fingerprint,
    order: orderOf(task, value),
    maxQueued,
  };
  if (task.publishesOutcomes) submission.followUps = [publishOutcome(submission)];
  return submission;
}

export function streamName(stream: string, key: string): string {
  return JSON.stringify([stream, key]);
}

function invalid(message: string): RaincheckError {
  return new RaincheckError('invalid_input', message);
}

export function shown(value: unknown): string {
  return typeof value === 'string' ? quote(value) : typeof value === 'object' && value ? 'an object' : String(value);
}

function requireKey(text: unknown, what: string): string {
  if (typeof text === 'string' && text.length > 0 && text.length <= MAX_KEY_LENGTH) return text;
  throw invalid(`${what} must be text of 1 to ${MAX_KEY_LENGTH} characters, not ${shown(text)}.`);
}

function storableKey(text: unknown, what: string): string {
  return JSON.stringify(requireKey(text, what));
}

function senderOf({ options: { sender, sequence }, gapTimeoutMs }: SubmitRequest): Submission['sender'] {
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

function priorityOf({ priority = 0 }: SubmitOptions): number {
  if (Number.isInteger(priority) && Math.abs(priority) <= 100) return priority;
  throw invalid(`The priority must be a whole number from -100 to 100, not ${shown(priority)}.`);
}

function delayOf({ delay }: SubmitOptions): number | undefined {
  if (delay === undefined) return undefined;
  const delayMs = parseDuration(delay);
  if (delayMs === undefined)
    throw invalid(`The delay must be ${DURATION_FORM}, not ${shown(delay)}.${durationHint(delay)}`);
  return delayMs;
}

function choked(task: ServedTask, part: string, error: unknown): RaincheckError {
  const cause = messageOf(error).slice(0, 300);
  return invalid(`The ${part} of task "${task.name}" failed on this input (${cause}). Correct the input, or the task.`);
}

async function parseInput(task: ServedTask, input: Json): Promise<unknown> {
  const parsed = await validate(task.options.input, input.value, 'input').catch((error: unknown) => {
    throw choked(task, 'input schema', error);
  });
  if (parsed.fault === undefined) return parsed.value;
  throw invalid(`The input does not fit task "${task.name}": ${parsed.fault}. Correct it, and submit again.`);
}

function identify(tenant: string, task: ServedTask, input: unknown): string {
  try {
    const identity = task.options.identity?.(input);
    if (identity === undefined) throw new Error('it returned nothing');
    // Stored ids were derived from typed arrays as they are.
    return derivedId(tenant, task.name, toPlain(identity, 'identity', { keepTypedArrays: true }));
  } catch (error) {
    throw choked(task, 'identity', error);
  }
}

function orderOf(task: ServedTask, input: unknown): Order | undefined {
  const { order } = task.options;
  if (!order) return undefined;
  let key: unknown;
  try {
    key = order.key(input);
  } catch (error) {
    throw choked(task, 'order.key', error);
  }
  if (key instanceof Promise) key.catch(() => undefined);
  const text = requireKey(
    Number.isFinite(key) ? String(key) : key,
    `The order.key of task "${task.name}" for this input`,
  );
  return {
    stream: streamName(task.stream as string, text),
    serial: order.mode === 'serial',
    block: order.onFailure === 'block',
  };
}
