/** Estimates when a live operation will end, from the `outlook` that the store gives with it. */

import type { Catalog } from '../../backend/catalog.js';
import { queuedForMs, retryAfterSeconds, runningForMs } from '../../lifecycle/estimate.js';
import type { Progress } from '../../protocol/wire.js';
import { AHEAD_CAP, type ClaimableTask, type OperationRecord, type Outlook } from '../../store/store.js';

export function progressOf({ progress }: OperationRecord): Progress | undefined {
  return progress === undefined ? undefined : (JSON.parse(progress) as Progress);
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
  const { outlook } = record;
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
  return paused || rate !== undefined || waitsFor === 'sender' || (waitsFor === 'stream' && !streamMoves);
}

function queuedMs({ now, ahead, running, waitsFor, notBefore = now, meanRunMs }: Outlook): number | undefined {
  return queuedForMs({ ahead, abreast: waitsFor === 'stream' ? 1 : running, delayMs: notBefore - now, meanRunMs });
}
