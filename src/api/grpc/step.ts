/** Converts a step to a `raincheck.v1.Step`. */
import type { Step } from '../../protocol/wire.js';
import { timestamp } from './operation.js';
import { failureStatus, toWellFormed } from './status.js';
import { valueIfCarried } from './value.js';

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
