/** Converts a step to a `raincheck.v1.Step`. */
import { RaincheckError } from '../../protocol/errors.js';
import type { Step } from '../../protocol/wire.js';
import { timestamp } from './operation.js';
import { failureStatus, toWellFormed } from './status.js';
import { toValue, type Value } from './value.js';

export function toStepMessage(step: Step): object {
  const { kind, status, failures, child, done, total } = step;
  return {
    name: toWellFormed(step.name),
    kind,
    status,
    started_at: timestamp(step.startedAt),
    finished_at: timestamp(step.finishedAt),
    until: timestamp(step.until),
    failures,
    value: valueIfCarried(step.value),
    error: failureStatus(step),
    child,
    done,
    total,
  };
}

/** One value that gRPC cannot carry must not hide the whole page. */
function valueIfCarried(value: unknown): Value | undefined {
  try {
    return value === undefined ? undefined : toValue(value);
  } catch (error) {
    if (error instanceof RaincheckError) return undefined;
    throw error;
  }
}
