import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { drive } from '../load.mjs';
import { summarize } from '../statistics.mjs';
import { clockMs, STARTS_FILE, stampedRequest } from '../workload.mjs';

const UNCOUNTED = 200;
const COUNTED = 200;
const PAUSE_MS = 10;

export const latency = {
  name: 'latency',
  title: 'Idle, from a submit to its handler (less is better)',
  unit: 'ms',
  describe: () =>
    `Idle, from sending an HTTP submit to its handler's start: the median of ${COUNTED}, ${PAUSE_MS} ms apart, after ${UNCOUNTED} more`,

  async run(system, _plan, sandbox) {
    const port = await system.serve({ working: true });
    const sentAt = [];
    await drive({
      port,
      connections: 1,
      pauseMs: PAUSE_MS,
      more: (n) => n < UNCOUNTED + COUNTED,
      request(n) {
        sentAt[n] = clockMs();
        return stampedRequest(n);
      },
      accept: (_, status) => status === 202,
    });
    await sleep(1000);
    const starts = JSON.parse(
      `[${readFileSync(join(sandbox.folder, STARTS_FILE), 'utf8').trim().replaceAll('\n', ',')}]`,
    );
    if (starts.length !== sentAt.length) throw new Error(`${starts.length} of ${sentAt.length} handlers had started.`);
    return summarize(starts.filter(([n]) => n >= UNCOUNTED).map(([n, at]) => at - sentAt[n])).median;
  },
};
