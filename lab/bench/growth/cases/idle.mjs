import { setTimeout as sleep } from 'node:timers/promises';
import { cpuMs, memoryMb, proportionalMemoryMb, sumOver } from '../../../rig.mjs';
import { inSandbox } from '../../../sandbox.mjs';
import { summarize } from '../../../statistics.mjs';
import { Deployment } from '../../deployment.mjs';
import { figure } from '../compare.mjs';
import { withStore } from '../site.mjs';

const STARTS = 5;
const SETTLE_MS = 15_000;
const WATCH_MS = 20_000;

/** Measures the start-up time, memory and CPU of an idle `serve` with one handler process. */
export function idle(name, { connections }) {
  return withStore(name, async ({ url }) => {
    const serve = (then) =>
      inSandbox(async (sandbox) => {
        const began = performance.now();
        await new Deployment(sandbox, ['--store', url], connections).serve({ working: true });
        return then(performance.now() - began, sandbox.pids);
      });
    const starts = [];
    while (starts.length < STARTS) starts.push(await serve((readyMs) => readyMs));
    return serve(async (_, pids) => {
      await sleep(SETTLE_MS);
      const before = sumOver(pids, cpuMs);
      await sleep(WATCH_MS);
      return [
        ['ready on a new store, ms', figure(starts[0])],
        ['ready again, ms', figure(summarize(starts.slice(1)).median)],
        ['resident MB', figure(sumOver(pids, memoryMb))],
        ['MB with shared pages divided', figure(sumOver(pids, proportionalMemoryMb))],
        ['% of a core', figure((100 * (sumOver(pids, cpuMs) - before)) / WATCH_MS)],
      ];
    });
  });
}
