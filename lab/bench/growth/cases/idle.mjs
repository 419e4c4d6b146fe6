import { setTimeout as sleep } from 'node:timers/promises';
import { cpuMs, memoryMb, proportionalMemoryMb, sumOver } from '../../../rig.mjs';
import { inSandbox } from '../../../sandbox.mjs';
import { summarize } from '../../../statistics.mjs';
import { Deployment } from '../../deployment.mjs';
import { figure } from '../compare.mjs';
import { withStore } from '../site.mjs';

const STARTS = 5;

/** The percentage of one core that these processes and their descendants use over the next `seconds`. */
export async function shareOfCore(pids, seconds) {
  const before = sumOver(pids, cpuMs);
  await sleep(seconds * 1000);
  return (sumOver(pids, cpuMs) - before) / (10 * seconds);
}

/** Measures the start-up time, memory and CPU of an idle `serve` with one handler process. */
export function idle(name, { connections, settle, watch }) {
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
      await sleep(settle * 1000);
      const share = await shareOfCore(pids, watch);
      return [
        ['ready on a new store, ms', figure(starts[0])],
        ['ready again, ms', figure(summarize(starts.slice(1)).median)],
        ['resident MB', figure(sumOver(pids, memoryMb))],
        ['MB with shared pages divided', figure(sumOver(pids, proportionalMemoryMb))],
        ['% of a core', figure(share)],
      ];
    });
  });
}
