/** The watchdog thread. It reports blockages and notices the worker's death, even while a handler blocks the loop. */
import { writeSync } from 'node:fs';
import { parentPort, workerData } from 'node:worker_threads';
import type { Blockage } from '../messages.js';
import { monotonicMs, WATCHDOG_FD, type WatchdogData, WatchdogMemory } from './watchdog-memory.js';

/** A heartbeat must be this late to count as a blockage. Shorter delays are normal on a shared event loop. */
const BLOCKED_MS = 30;

const { memory, worker } = workerData as WatchdogData;
const shared = new WatchdogMemory(memory);

function report(blockage: Blockage): void {
  try {
    if (worker === undefined) parentPort?.postMessage(blockage);
    else writeSync(WATCHDOG_FD, `${JSON.stringify(blockage)}\n`);
  } catch {
    // The worker has gone, which the next round notices.
  }
}

let lookedAt = monotonicMs();
let reportedTo = 0;
for (;;) {
  const wasBusy = shared.waitOneBeat();
  if (worker !== undefined && process.ppid !== worker)
    process.kill(process.platform === 'win32' ? process.pid : -process.pid, 'SIGKILL');
  const now = monotonicMs();
  const { dueAt, blocker, inCallback } = shared;
  if (now - dueAt >= BLOCKED_MS) {
    report({ blocker, ms: now - Math.max(dueAt, reportedTo) });
    reportedTo = now;
  } else if (wasBusy && inCallback && blocker !== 0) {
    report({ blocker, ms: now - lookedAt, sampled: true });
    reportedTo = now;
  }
  lookedAt = now;
}
