/** How `serve` and `work` are told to stop. */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../telemetry/log.js';

export function nextSignal(): Promise<void> {
  return new Promise((resolve) => {
    // 'disconnect' fires when the parent process of --watch is killed.
    for (const signal of ['SIGINT', 'SIGTERM', 'disconnect']) process.on(signal, () => resolve());
  });
}

/** Call this at the first signal. It resolves when the running attempts must be handed back. */
export function endOfGrace(graceMs: number, log: Log): Promise<unknown> {
  log.info('Stopping once the running attempts end. Signal again to hand them back now.');
  // Ctrl-C under npm arrives twice at once: from the terminal, and passed on by npm.
  return Promise.race([sleep(graceMs), sleep(200).then(nextSignal)]);
}
