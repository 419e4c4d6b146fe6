/** Decides where an input is checked: in this process if that is sure to be quick, and otherwise in a checker. */

import { hasMoreValues, type Json, LazyJson } from '../../protocol/json.js';
import { type CheckedInput, type CheckRequest, checkInput, type InputRules } from '../../task/check-input.js';
import type { Log } from '../../telemetry/log.js';
import { CHECK_INPUT, FINGERPRINT } from './checkers/input-jobs.js';
import { LARGE_BYTES, TaskNotFound, TooCostly } from './checkers/job.js';
import { type Checkers, tooCostlyToRead } from './checkers/pool.js';

/** Counts of JSON values that take a few milliseconds at worst, even if the schema finds faults in every value. */
export const QUICK_TO_VALIDATE = 500;
export const QUICK_TO_PARSE = 10_000;
/** Repeated bad inputs add up, so a tenant gets this lower limit for a while after a refusal. */
const QUICK_AFTER_REFUSAL = 50;
const AFTER_REFUSAL_MS = 10_000;
/** The defaults of one input may take this many times `--max-body`, or of a megabyte if that is more. */
const PINS_FACTOR = 4;

export class Inputs {
  /** The tenants that recently had an input of many values refused. */
  readonly #recentlyRefused = new Set<string>();

  constructor(
    private readonly checkers: Checkers,
    private readonly maxBodyBytes: number,
    private readonly log: Log,
  ) {}

  readonly check = async (task: InputRules, input: Json, given: CheckRequest): Promise<CheckedInput> => {
    const request = { ...given, maxPinsLength: PINS_FACTOR * Math.max(this.maxBodyBytes, 2 ** 20) };
    const needsChecker = this.#needsChecker(task, input, request);
    try {
      return await (needsChecker ? this.#checkInChecker(task, input, request) : checkInput(task, input, request));
    } catch (error) {
      if (hasMoreValues(input.text.slice(0, LARGE_BYTES), QUICK_AFTER_REFUSAL)) this.#rememberRefusal(request.tenant);
      throw error;
    }
  };

  /** Undefined for text that is not JSON. */
  async fingerprint(tenant: string, task: string, { text }: Json): Promise<string | undefined> {
    if (!this.checkers.setup || !isCostly(text, QUICK_TO_PARSE))
      return FINGERPRINT.run({ task, text }, () => Promise.reject());
    return this.checkers.run(tenant, FINGERPRINT, { task, text });
  }

  #rememberRefusal(tenant: string): void {
    if (this.#recentlyRefused.has(tenant)) return;
    this.#recentlyRefused.add(tenant);
    setTimeout(() => this.#recentlyRefused.delete(tenant), AFTER_REFUSAL_MS).unref();
  }

  #needsChecker(task: InputRules, input: Json, { tenant, repeatable }: CheckRequest): boolean {
    const { setup } = this.checkers;
    const quickToValidate = this.#recentlyRefused.has(tenant) ? QUICK_AFTER_REFUSAL : QUICK_TO_VALIDATE;
    if (!setup || !isCostly(input.text, task.input ? quickToValidate : QUICK_TO_PARSE)) return false;
    return hasRules(task) ? Boolean(setup.tasksFile) : repeatable || input instanceof LazyJson;
  }

  async #checkInChecker(task: InputRules, input: Json, request: CheckRequest): Promise<CheckedInput> {
    const numbersChecked = !(input instanceof LazyJson) || input.numbersChecked;
    const remote = {
      ...request,
      task: task.name,
      signal: task.signal,
      hasRules: hasRules(task),
      text: input.text,
      numbersChecked,
    };
    try {
      return await this.checkers.run(request.tenant, CHECK_INPUT, remote).catch((error: unknown) => {
        if (error instanceof TooCostly)
          return this.checkers.run(request.tenant, CHECK_INPUT, { ...remote, samplesOnly: true });
        throw error;
      });
    } catch (error) {
      if (!(error instanceof TaskNotFound)) throw error instanceof TooCostly ? tooCostlyToRead() : error;
      this.log.warn(
        `A large input is checked in the gateway, which holds up other requests. ${error.message} Restart it.`,
      );
      return checkInput(task, input, request);
    }
  }
}

function hasRules({ input, identity, order, perKey, tags, uploads }: InputRules): boolean {
  return (input ?? identity ?? order ?? perKey ?? tags ?? uploads) !== undefined;
}

export function isCostly(text: string, maxValues: number): boolean {
  return text.length > LARGE_BYTES || hasMoreValues(text, maxValues);
}
