/** Estimates when a live operation will end, from the `outlook` that the store gives with it. */

import type { Catalog } from '../../backend/catalog.js';
import { heldForMs, queuedForMs, retryAfterSeconds, runningForMs } from '../../lifecycle/estimate.js';
import type { Progress } from '../../protocol/wire.js';
import type { StoredProgress } from '../../steps/suspension.js';
import { AHEAD_CAP, type ClaimableTask, type OperationRecord, type Outlook } from '../../store/store.js';

export function progressOf({ progress, suspended, entriesAtCancel }: OperationRecord): Progress | undefined {
  if (progress === undefined) return undefined;
  const { seen, ...shown } = JSON.parse(progress) as StoredProgress;
  const entries = suspended?.entries ?? entriesAtCancel;
  if (seen === undefined || entries === undefined) return shown;
  return { ...shown, done: Math.min(shown.done + entries - seen, shown.total as number) };
}

/** A time on the store's clock, or undefined if there is too little to estimate from. */
export function etaOf(record: OperationRecord, catalog: Catalog): number | undefined {
  const { outlook, startedAt = 0 } = record;
  if (!outlook) return undefined;
  let leftMs: number | undefined;
  if (record.status === 'running')
    leftMs = runningForMs(outlook.now - startedAt, progressOf(record), outlook.meanRunMs);
  else if (outlook.ahead < AHEAD_CAP && !isBlocked(outlook, catalog.rateLimitOf(record.task)))
    leftMs = queuedMs(outlook);
  return leftMs === undefined ? undefined : outlook.now + leftMs;
}

/** In seconds, for a live operation. */
export function retryAfter(record: OperationRecord, catalog: Catalog): number {
  const { outlook, suspended, startedAt = 0 } = record;
  if (suspended) {
    // The longer it has waited, the longer it is likely to. This machine's clock is close enough for a hint.
    const leftMs = (suspended.wakeAt ?? Number.POSITIVE_INFINITY) - Date.now();
    return retryAfterSeconds(suspended.waitsFor === 'sleep' ? leftMs : Math.min(leftMs, Date.now() - startedAt));
  }
  if (!outlook) return 1;
  const { now, ahead, notBefore = now } = outlook;
  if (record.status === 'running') return retryAfterSeconds((etaOf(record, catalog) ?? now) - now);
  // Even with no estimate there is a minimum: the delay, or the time for those counted ahead to pass the rate limit.
  const rate = catalog.rateLimitOf(record.task);
  const floorMs = Math.max(notBefore - now, queuedMs(outlook) ?? 0, rate ? (ahead / rate.max) * rate.perMs : 0);
  // The longer an operation has been blocked, the longer it is likely to stay blocked.
  return retryAfterSeconds(Math.max(floorMs, isBlocked(outlook, rate) ? now - record.createdAt : 0));
}

/** True if the wait cannot be predicted. That includes a rate limit, since other tenants' queues are not counted. */
function isBlocked({ paused, waitsFor, streamMoves }: Outlook, rate: ClaimableTask['rateLimit']): boolean {
  const isHeld = waitsFor === 'sender' || waitsFor === 'parent';
  return paused || rate !== undefined || isHeld || (waitsFor === 'stream' && !streamMoves);
}

function queuedMs({ now, ahead, running, waitsFor, gate, notBefore = now, meanRunMs }: Outlook): number | undefined {
  if (gate)
    return heldForMs(
      { ...gate, freesInMs: gate.freesAt === undefined ? gate.perMs : gate.freesAt - now },
      ahead,
      meanRunMs,
    );
  return queuedForMs({ ahead, abreast: waitsFor === 'stream' ? 1 : running, delayMs: notBefore - now, meanRunMs });
}
