/** The part of a submit whose cost grows with its input. It runs in the gateway or in a checker process. */
import { derivedId, digest } from '../../lifecycle/ids.js';
import { invalid, messageOf, type RaincheckError } from '../../protocol/errors.js';
import { type Json, LazyJson } from '../../protocol/json.js';
import { toPlain } from '../../protocol/plain.js';
import { pinsOf } from '../../task/defaults.js';
import type { AnyTaskOptions } from '../../task/options.js';
import { faultInSamples, validate } from '../../task/validate.js';
import type { Job } from './checkers/job.js';
import { requireKey } from './keys.js';

/** All that a check needs of a task. */
export type InputRules = Pick<AnyTaskOptions, 'name' | 'input' | 'identity' | 'order'>;

export interface CheckedInput {
  fingerprint?: string;
  /** The defaults that the schema filled in, which are stored with the input. See `task/defaults.ts`. */
  pins?: string;
  /** Set for a task with an `identity`. */
  id?: string;
  orderKey?: string;
}

export interface CheckRequest {
  tenant: string;
  /** The submit has an idempotency key or a sender, and so needs a fingerprint. */
  repeatable: boolean;
}

interface RemoteCheck extends CheckRequest {
  task: string;
  hasRules: boolean;
  text: string;
  numbersChecked: boolean;
  /** The full check ran out of memory or time, so only samples are checked, to find an error to report. */
  samplesOnly?: boolean;
}

export const CHECK_INPUT: Job<RemoteCheck, CheckedInput> = {
  name: 'input',
  async run(request, findTask) {
    const task: InputRules = request.hasRules ? await findTask(request.task) : { name: request.task };
    const input = new LazyJson(request.text, request.numbersChecked);
    if (!request.samplesOnly) return checkInput(task, input, request);
    throw schemaMismatch(task, await faultInSamples(task.input, input.value, 'input'));
  },
};

/** Uses plain `JSON.parse` with none of our limits, since an earlier release may have accepted the input. */
export const FINGERPRINT: Job<{ task: string; text: string }, string | undefined> = {
  name: 'fingerprint',
  run({ task, text }) {
    try {
      return fingerprintOf(task, JSON.parse(text));
    } catch {
      return undefined;
    }
  },
};

/** Rejects as `invalid_input`. */
export async function checkInput(task: InputRules, input: Json, request: CheckRequest): Promise<CheckedInput> {
  const copy = (): unknown => JSON.parse(input.text);
  const value = task.input ? await runSchema(task, input.value, copy) : input.value;
  // A schema may change the value that it is given.
  const sent = task.input ? copy() : value;
  return {
    fingerprint: request.repeatable ? fingerprintOf(task.name, sent) : undefined,
    pins: task.input && (await pinsOf(sent, value, () => runSchema(task, copy(), copy))),
    id: identify(request.tenant, task, value),
    orderKey: orderKeyOf(task, value),
  };
}

function fingerprintOf(task: string, input: unknown): string {
  return digest([task, input]).slice(0, 32);
}

async function runSchema(task: InputRules, sent: unknown, copy: () => unknown): Promise<unknown> {
  const parsed = await validate(task.input, sent, 'input', copy).catch((error: unknown) => {
    throw taskCodeFailed(task, 'input schema', error);
  });
  if (parsed.fault === undefined) return parsed.value;
  throw schemaMismatch(task, parsed.fault);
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

function orderKeyOf(task: InputRules, input: unknown): string | undefined {
  if (!task.order) return undefined;
  let key: unknown;
  try {
    key = task.order.key(input);
  } catch (error) {
    throw taskCodeFailed(task, 'order.key', error);
  }
  if (key instanceof Promise) key.catch(() => undefined);
  return requireKey(Number.isFinite(key) ? String(key) : key, `The order.key of task "${task.name}" for this input`);
}

function schemaMismatch({ name }: InputRules, fault: string): RaincheckError {
  return invalid(`The input does not fit task "${name}": ${fault}. Correct it, and submit again.`);
}

function taskCodeFailed({ name }: InputRules, part: string, error: unknown): RaincheckError {
  const cause = `The ${part} of task "${name}" failed on this input (${messageOf(error).slice(0, 300)}).`;
  return invalid(`${cause} Correct the input, or the task.`);
}
