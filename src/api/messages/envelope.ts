/** The message formats of `raincheck.submit` and `raincheck.dead`. */
import { isUtf8 } from 'node:buffer';
import type { Delivery } from '../../broker/broker.js';
import { digest } from '../../lifecycle/ids.js';
import { adminOf, type Caller } from '../../operations/caller.js';
import { SUBMIT_OPTIONS, type SubmitOptions } from '../../operations/submit/submission.js';
import { invalid, RaincheckError } from '../../protocol/errors.js';
import { decodedToJson, decodeJson, ENVELOPE_BYTES, type Json } from '../../protocol/json.js';
import { refuseUnknownNames } from '../../protocol/suggest.js';
import type { OperationError } from '../../protocol/wire.js';

export interface SubmitMessage {
  caller: Caller;
  task: string;
  input: Json;
  options: SubmitOptions;
  /** True if the idempotency key was made from the broker's message id, so that a repeat is only a redelivery. */
  keyedByBroker: boolean;
}

export function readSubmit({ body, id }: Pick<Delivery, 'body' | 'id'>, maxBytes: number): SubmitMessage {
  if (body.length > maxBytes + ENVELOPE_BYTES) {
    const fix = 'Send a link, or raise --max-body.';
    throw new RaincheckError('too_large', `The message is past the limit of ${maxBytes} bytes. ${fix}`);
  }
  const { value } = decodeJson(body);
  const { task, input, tenant, ...rest } = (value ?? {}) as Record<string, unknown>;
  if (typeof task !== 'string') throw invalid('The message names no task. Send { "task": "…", "input": … }.');
  refuseUnknownNames(rest, ['task', 'input', 'tenant', ...SUBMIT_OPTIONS], invalid);
  // Other languages write null for an option that is not set.
  const options: SubmitOptions = Object.fromEntries(Object.entries(rest).filter(([, option]) => option !== null));
  const keyedByBroker = id !== undefined && options.sender === undefined && options.idempotencyKey === undefined;
  if (keyedByBroker) options.idempotencyKey = `message ${digest(id)}`;
  return { caller: adminOf(tenant ?? undefined), task, input: decodedToJson(input, maxBytes), options, keyedByBroker };
}

/** The message for `raincheck.dead`: the error and the original message, truncated to fit the broker's limit. */
export function describeRefused(body: Uint8Array, { code, message }: OperationError, maxBytes: number): string {
  const describe = (bytes: Uint8Array, truncated?: true): string => {
    const kept = isUtf8(body)
      ? { body: Buffer.from(bytes).toString() }
      : { base64: Buffer.from(bytes).toString('base64') };
    return JSON.stringify({ error: { code, message }, ...kept, truncated });
  };
  const whole = body.length <= maxBytes ? describe(body) : undefined;
  // JSON escaping can turn one byte into six, so keep an eighth of the limit.
  return whole && Buffer.byteLength(whole) <= maxBytes ? whole : describe(body.subarray(0, maxBytes / 8), true);
}
