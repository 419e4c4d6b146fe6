/** Turns the end of a remote attempt, as its worker reported it, into the ending to store. */
import { isUploadFence } from '../files/layout.js';
import { unpackPolicy } from '../lifecycle/policy.js';
import { quote } from '../protocol/suggest.js';
import type { ReportedEnding } from '../protocol/work.js';
import type { Suspended } from '../steps/host.js';
import { cannotWait, Misuse } from '../steps/misuse.js';
import { keyOf, timeOf } from '../steps/records.js';
import { describeThrown } from '../task/thrown.js';
import type { Ending } from '../worker/port.js';
import { storedFiles } from './files.js';
import type { HeldAttempt } from './lease.js';
import { deadlineOf, failureOf, type ReportedSteps } from './reported-steps.js';
import type { Values } from './values.js';

export async function endingOf(
  attempt: HeldAttempt,
  end: ReportedEnding,
  steps: ReportedSteps,
  values: Values,
): Promise<Ending> {
  switch (end.type) {
    case 'result': {
      const result = await values.result(attempt.tenant, attempt.task, end.value);
      // A parent keeps a child that has files. The result may link to a step's files, so those count too.
      const hasFiles = end.files !== undefined || attempt.folders?.some((fence) => !isUploadFence(fence));
      const files = hasFiles ? JSON.stringify(storedFiles(end.files)) : undefined;
      return typeof result === 'string' ? { kind: 'succeed', result, files } : result;
    }
    case 'error':
    case 'exception':
      return failureOf(end);
    case 'timeout':
      if (!end.shared || unpackPolicy(attempt.policy).guarantee === 'at-most-once') return { kind: 'timeout' };
      return { kind: 'displaced', detail: 'It ran past its timeout while its shared process was blocked.' };
    case 'handed-back':
      return { kind: 'handed-back', detail: 'Its remote worker gave it up.', notBegun: !end.begun };
    case 'crashed':
      return { kind: end.shared ? 'displaced' : 'crashed', detail: describeThrown(end.detail) };
    case 'step-error': {
      const { history } = await steps.journal.get();
      const error = history.steps.get(keyOf('step', end.step))?.outcome?.failure?.error;
      if (error) return { kind: 'error', permanent: true, error };
      return new Misuse(`The worker blamed step ${quote(end.step)}, which has not failed.`).failure;
    }
    default:
      if (unpackPolicy(attempt.policy).guarantee === 'at-most-once') return cannotWait('RetryLater').failure;
      return suspensionOf(attempt, end, steps);
  }
}

async function suspensionOf(
  { progress }: HeldAttempt,
  end: ReportedEnding & { type: 'wait' | 'retry-later' },
  steps: ReportedSteps,
): Promise<Suspended> {
  const { history, now } = await steps.journal.get();
  const until = (wakeAt: number): Suspended => ({
    kind: 'suspend',
    waitsFor: 'sleep',
    wakeAt,
    inMs: wakeAt - now,
    progress,
  });
  if (end.type === 'retry-later') return until(timeOf(deadlineOf(end), now) as number);
  const waiting = end.steps.map((name) => history.steps.get(keyOf('step', name)));
  const soonest = waiting.reduce((at, step) => Math.min(at, step?.until ?? now), waiting[0]?.until ?? now);
  const error = waiting.find((step) => step?.error)?.error;
  return { ...until(soonest), seen: history.seen, error: error && JSON.stringify(error) };
}
