/** When a live operation is likely to end, and so when to ask again. */
import type { Progress } from '../protocol/wire.js';

const LONGEST_RETRY_AFTER_S = 30;

export interface Queued {
  ahead: number;
  /** How many of its task run side by side. */
  abreast: number;
  /** What is left of its delay or backoff. */
  delayMs: number;
  meanRunMs?: number;
}

export function queuedForMs({ ahead, abreast, delayMs, meanRunMs }: Queued): number | undefined {
  if (meanRunMs === undefined) return undefined;
  return Math.max(delayMs, (ahead / Math.max(1, abreast)) * meanRunMs) + meanRunMs;
}

/** How long an operation that a gate holds will take. `freesInMs` is for a rate whose window has begun. */
export function heldForMs(
  { width, perMs, freesInMs = 0 }: { width: number; perMs?: number; freesInMs?: number },
  ahead: number,
  meanRunMs: number | undefined,
): number | undefined {
  const turns = Math.floor(ahead / width);
  if (perMs !== undefined) return Math.max(0, freesInMs) + turns * perMs + (meanRunMs ?? 0);
  // Those that are active go first, then each turn of those ahead, and then this one.
  return meanRunMs === undefined ? undefined : (turns + 2) * meanRunMs;
}

/** Prefers the attempt's own progress to the mean. Without progress, one that has passed the mean has no estimate. */
export function runningForMs(elapsedMs: number, progress?: Progress, meanRunMs?: number): number | undefined {
  const share = progress?.total ? progress.done / progress.total : 0;
  if (share >= 0.01 && share <= 1) return (elapsedMs * (1 - share)) / share;
  return meanRunMs !== undefined && meanRunMs >= elapsedMs ? meanRunMs - elapsedMs : undefined;
}

/** Half of what is left, so that a caller polls again in time even when the estimate is too long. */
export function retryAfterSeconds(leftMs: number): number {
  return Math.min(LONGEST_RETRY_AFTER_S, Math.max(1, Math.ceil(leftMs / 2000)));
}
