/** The bounded wait of a client that has no tasks. */
import type { OperationRecord } from '../../operations/operations.js';
import { hasEnded } from '../../protocol/wire.js';
import type { Call, Streamed } from './call.js';
import { ProgressReports } from './progress.js';
import { interruptedResult, outcomeResult, pendingResult } from './results.js';
import { awaitedSignals } from './signals.js';

interface WaitOptions {
  /** It can only shorten `--mcp-wait`. */
  mostMs?: number;
  /** Signals that do not end the wait, since the caller has chosen to wait though they are open. */
  despite?: string[];
}

/**
 * Ends with the outcome or, once the time is up or a signal is needed, with the id. It never rejects, since the
 * operation is stored, and an error without its id would make a model start it again.
 */
export async function* waitForResult(call: Call, first: OperationRecord, options: WaitOptions = {}): Streamed {
  const { mostMs = Number.POSITIVE_INFINITY, despite = [] } = options;
  const { session, abandoned } = call;
  const reports = new ProgressReports(call);
  const over = new AbortController();
  const end = (): void => over.abort();
  const timer = setTimeout(end, abandoned.aborted ? 0 : Math.min(mostMs, session.gateway.options.mcpWait ?? 0));
  abandoned.addEventListener('abort', end);
  let last = first;
  let signals: string[] = [];
  try {
    for await (last of session.operations.watch(session, first.id, over.signal)) {
      if (hasEnded(last.status)) return await outcomeResult(call, last);
      signals = await awaitedSignals(session, last);
      if (signals.some((name) => !despite.includes(name))) break;
      yield* reports.of(last);
    }
    return pendingResult(session, last, signals);
  } catch (error) {
    return interruptedResult(last, session.gateway.toPublicError(error));
  } finally {
    clearTimeout(timer);
    abandoned.removeEventListener('abort', end);
  }
}
