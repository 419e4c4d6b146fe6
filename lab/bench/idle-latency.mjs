import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { drive } from '../load.mjs';
import { summarize } from '../statistics.mjs';
import { clockMs, STARTS_FILE } from './workload.mjs';

const UNCOUNTED = 200;
const COUNTED = 200;
const PAUSE_MS = 10;

export const SAMPLES = UNCOUNTED + COUNTED;
export const SAMPLING = `the median of ${COUNTED}, ${PAUSE_MS} ms apart, after ${UNCOUNTED} more`;

/**
 * The median milliseconds from sending `request(n)` until a handler stamps `n`. Each request must be answered with
 * `status`. `folder` is where the handlers run.
 */
export async function idleLatency({ port, folder, request, status }) {
  const sentAt = [];
  await drive({
    port,
    connections: 1,
    pauseMs: PAUSE_MS,
    count: SAMPLES,
    request(n) {
      sentAt[n] = clockMs();
      return request(n);
    },
    accept: (_, answered) => answered === status,
  });
  await sleep(1000);
  const lines = readFileSync(join(folder, STARTS_FILE), 'utf8').trim().split('\n');
  const starts = lines.map((line) => JSON.parse(line));
  if (starts.length !== sentAt.length) throw new Error(`${starts.length} of ${sentAt.length} handlers had started.`);
  return summarize(starts.filter(([n]) => n >= UNCOUNTED).map(([n, at]) => at - sentAt[n])).median;
}
