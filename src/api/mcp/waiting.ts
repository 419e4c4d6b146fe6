/** The bounded wait of a client that has no tasks. */
import type { OperationRecord } from '../../operations/operations.js';
import { hasEnded } from '../../protocol/wire.js';
import type { Call, Streamed } from './call.js';
import { ProgressReports } from './progress.js';
import { outcomeResult, pendingResult } from './results.js';
import { awaitedSignals } from './signals.js';

/**
 * Ends with the outcome or, once the time is up or a signal is needed, with the id. It never rejects, since the
 * operation is stored, and an error would make a model start it again.
 */
export async function* waitForResult(call: Call, first: OperationRecord, mostMs = Number.POSITIVE_INFINITY): Streamed {
  const { session, abandoned } = call;
  const reports = new ProgressReports(call);
  const over = new AbortController();
  const end = (): void => over.abort();
  const timer = setTimeout(end, abandoned.aborted ? 0 : Math.min(mostMs, session.gateway.options.mcpWait ?? 0));
  abandoned.addEventListener('abort', end);
  let last = first;
  try {
    for await (last of session.operations.watch(session, first.id, over.signal)) {
      if (hasEnded(last.status)) return await outcomeResult(call, last);
      const signals = await awaitedSignals(session, last);
      if (signals.length > 0) return pendingResult(session, last, signals);
      yield* reports.of(last);
    }
  } catch (error) {
    // This logs an unexpected error. If the cause lasts, the client is told of it when it asks again.
    session.gateway.toPublicError(error);
  } finally {
    clearTimeout(timer);
    abandoned.removeEventListener('abort', end);
  }
  return pendingResult(session, last, []);
}
