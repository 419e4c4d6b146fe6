import { sustainedRate } from '../../../load.mjs';
import { isResultOf, TASK } from '../../workload.mjs';
import { compare } from '../compare.mjs';
import { roundTrip, withDeployment, withStore } from '../site.mjs';

const SIDES = [
  { name: '1 gateway, 1 worker', gateways: 1, workers: 1 },
  { name: '2 gateways, 4 workers', gateways: 2, workers: 4 },
];
/** Enough callers that the store is the bottleneck, and not the latency of notifications between processes. */
const CALLERS = 512;

/** Compares few and many processes on one store. Both sides have the same total of callers and of worker slots. */
export function contention(name, plan) {
  return compare(SIDES, plan, ({ gateways, workers }) =>
    withStore(name, (store) =>
      withDeployment(store, TASK, { connections: CALLERS / workers }, async (deployment) => {
        const ports = [];
        while (ports.length < gateways) ports.push(await deployment.serve({ working: false }));
        for (let started = 0; started < workers; started++) await deployment.work();
        const share = { ...plan, warmup: 2 * plan.warmup, connections: CALLERS / gateways };
        const rates = await Promise.all(
          ports.map((port) => sustainedRate(share, { port, request: roundTrip(TASK), accept: isResultOf })),
        );
        return { 'round trips/s': rates.reduce((sum, rate) => sum + rate) };
      }),
    ),
  );
}
