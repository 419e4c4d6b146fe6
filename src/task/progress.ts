import type { Progress } from '../protocol/wire.js';

const LONGEST_MESSAGE = 1000;

/** A report as it is stored. */
export function boundedProgress({ done, total, message }: Progress): Progress {
  return {
    done,
    total: Number.isFinite(total) ? total : undefined,
    message: message === undefined ? undefined : String(message).slice(0, LONGEST_MESSAGE),
  };
}
