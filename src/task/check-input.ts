/** The part of a submit whose cost grows with its input. It runs in the gateway, a checker process or a parent's handler process. */

import { derivedId, digest } from '../lifecycle/ids.js';
import { invalid, messageOf, RaincheckError } from '../protocol/errors.js';
import type { Json } from '../protocol/json.js';
import { requireKey } from '../protocol/keys.js';
import { toPlain } from '../protocol/plain.js';
import { quote } from '../protocol/suggest.js';
import { requireTags } from '../protocol/tags.js';
import { pinsOf } from './defaults.js';
import type { AnyTaskOptions } from './options.js';
import { requireUploads } from './uploads.js';
import { type Mismatch, validate } from './validate.js';

/** All that a check needs of a task. With `signal`, the input is that signal's value. */
export type InputRules = Pick<
  AnyTaskOptions,
  'name' | 'input' | 'identity' | 'order' | 'perKey' | 'tags' | 'uploads'
> & {
  signal?: string;
};

/** A signal is checked and stored as an input is. One that the task does not declare has no schema. */
export function signalRules(
  { name, signals = {} }: Pick<AnyTaskOptions, 'name' | 'signals'>,
  signal: string,
): InputRules {
  return { name, signal, input: Object.hasOwn(signals, signal) ? signals[signal] : undefined };
}

/** What messages call the value that is checked. */
export function rootOf({ signal }: InputRules): string {
  return signal === undefined ? 'input' : 'value';
}

export interface CheckedInput {
  fingerprint?: string;
  /** The defaults that the schema filled in, which are stored with the input. See `task/defaults.ts`. */
  pins?: string;
  /** Set for a task with an `identity`. */
  id?: string;
  orderKey?: string;
  /** The key of `perKey`. */
  limitKey?: string;
  tags?: string[];
}

export interface CheckRequest {
  tenant: string;
  /** The submit has an idempotency key or a sender, and so needs a fingerprint. */
  repeatable: boolean;
  /** The names of the files that came with it. */
  uploads?: string[];
  /** A handler made the input, so there is no caller who could submit again. */
  isChild?: boolean;
  /** The most that the schema's defaults may add. Default: no limit. */
  maxPinsLength?: number;
}

/** Rejects as `invalid_input`, or as `too_large` for its defaults. */
export async function checkInput(task: InputRules, input: Json, request: CheckRequest): Promise<CheckedInput> {
  requireUploads(task, request.uploads);
  const copy = (): unknown => JSON.parse(input.text);
  const value = task.input ? await runSchema(task, input.value, copy, request.isChild) : input.value;
  requireUploads(task, request.uploads, (optional) =>
    callTaskCode(task, '"optional" of an upload', () => optional(value)),
  );
  // A schema may change the value that it is given.
  const sent = task.input ? copy() : value;
  const requireRoom = (length: number): void => requireRoomForPins(task, length, request.maxPinsLength);
  const pins =
    task.input && (await pinsOf(sent, value, () => runSchema(task, copy(), copy, request.isChild), requireRoom));
  requireRoom(pins?.length ?? 0);
  return {
    fingerprint: request.repeatable ? fingerprintOf(task.name, sent) : undefined,
    pins,
    id: identify(request.tenant, task, value),
    orderKey: orderKeyOf(task, value),
    limitKey: keyOf(task, 'perKey', value),
    tags: tagsOf(task, value),
  };
}

function requireRoomForPins({ name }: InputRules, length: number, most = Number.POSITIVE_INFINITY): void {
  if (length <= most) return;
  const cause = `What the schema of task "${name}" adds to this input is past the limit of ${most} bytes.`;
  throw new RaincheckError('too_large', `${cause} Send it in smaller parts, or raise --max-body.`);
}

export function fingerprintOf(task: string, input: unknown): string {
  return digest([task, input]).slice(0, 32);
}

async function runSchema(task: InputRules, sent: unknown, copy: () => unknown, isChild?: boolean): Promise<unknown> {
  const parsed = await validate(task.input, sent, rootOf(task), copy).catch((error: unknown) => {
    throw taskCodeFailed(
      task,
      task.signal === undefined ? 'input schema' : `schema for the signal ${quote(task.signal)}`,
      error,
    );
  });
  if (parsed.fault === undefined) return parsed.value;
  throw schemaMismatch(task, parsed, isChild);
}

function identify(tenant: string, task: InputRules, input: unknown): string | undefined {
  if (!task.identity) return undefined;
  try {
    const identity = task.identity(input);
    if (identity === undefined) throw new Error('it returned nothing');
    // Typed arrays are not converted, because the ids in existing stores were derived from them unconverted.
    return derivedId(tenant, task.name, toPlain(identity, 'identity', { keepTypedArrays: true }));
  } catch (error) {
    throw taskCodeFailed(task, 'identity', error);
  }
}

export function orderKeyOf(task: InputRules, input: unknown): string | undefined {
  return keyOf(task, 'order', input);
}

function keyOf(task: InputRules, option: 'order' | 'perKey', input: unknown): string | undefined {
  const keyed = task[option];
  if (!keyed) return undefined;
  const key = callTaskCode(task, `${option}.key`, () => keyed.key(input));
  return requireKey(
    Number.isFinite(key) ? String(key) : key,
    `The ${option}.key of task "${task.name}" for this input`,
  );
}

function tagsOf(task: InputRules, input: unknown): string[] | undefined {
  if (!task.tags) return undefined;
  const given = callTaskCode(task, 'tags', () => task.tags?.(input));
  return requireTags(given ?? [], `The tags of task "${task.name}" for this input`);
}

function callTaskCode(task: InputRules, part: string, call: () => unknown): unknown {
  try {
    const value = call();
    // A promise is refused, and its rejection must not end the process.
    if (value instanceof Promise) value.catch(() => undefined);
    return value;
  } catch (error) {
    throw taskCodeFailed(task, part, error);
  }
}

export function schemaMismatch(
  { name, signal }: InputRules,
  { fault, issues }: Mismatch,
  isChild?: boolean,
): RaincheckError {
  const message =
    signal === undefined
      ? `The input does not fit task "${name}": ${fault}.${isChild ? '' : ' Correct it, and submit again.'}`
      : `The value does not fit the signal ${quote(signal)} of task "${name}": ${fault}. Correct it, and send it again.`;
  return new RaincheckError('invalid_input', message, { issues });
}

function taskCodeFailed({ name }: InputRules, part: string, error: unknown): RaincheckError {
  const cause = `The ${part} of task "${name}" failed on this input (${messageOf(error).slice(0, 300)}).`;
  return invalid(`${cause} Correct the input, or the task.`);
}

/** Those of a task's options that work out an operation's id, keys or tags from its input. */
export function keyingOptions(rules: InputRules): string[] {
  return (['identity', 'order', 'perKey', 'tags'] as const).filter((name) => rules[name] !== undefined);
}
