import type { Policy } from '../lifecycle/policy.js';
import { parseDuration } from '../protocol/duration.js';
import type { AnyTaskOptions } from './options.js';

export interface Retention {
  keepForMs: number;
  keepFailedForMs?: number;
  startWithinMs?: number;
}

/** A task's options, with the defaults filled in and the durations in milliseconds. */
export function policyOf(options: AnyTaskOptions): Policy {
  return {
    guarantee: options.guarantee ?? 'at-least-once',
    retries: options.retries ?? 3,
    backoffMs: parseDuration(options.backoff ?? '1s') as number,
    timeoutMs: parseDuration(options.timeout ?? '1h') as number,
    keepAfterFetchMs: parseDuration(options.keepAfterFetch),
    internal: options.internal,
  };
}

export function retentionOf(options: AnyTaskOptions): Retention {
  return {
    keepForMs: parseDuration(options.keepFor ?? '7d') as number,
    keepFailedForMs: parseDuration(options.keepFailedFor),
    startWithinMs: parseDuration(options.startWithin),
  };
}
