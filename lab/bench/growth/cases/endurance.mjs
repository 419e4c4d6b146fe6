import { setTimeout as sleep } from 'node:timers/promises';
import { storeAt } from '../../../../dist/store/open.js';
import { drive } from '../../../load.mjs';
import { memoryMb, sumOver } from '../../../rig.mjs';
import { isResultOf } from '../../workload.mjs';
import { figure } from '../compare.mjs';
import { diskMb, roundTrip, withDeployment, withStore } from '../site.mjs';
import { KEEP_BRIEFLY_S } from '../tasks.mjs';

const MINUTE_MS = 60_000;

/** Measures round trips at full load while retention deletes old operations. Timing starts after deletion has begun. */
export function endurance(name, plan) {
  return withStore(name, (store) =>
    withDeployment(store, 'brief', plan, async (deployment, pids) => {
      const port = await deployment.serve({ working: true });
      const rows = [['minute', 'round trips/s', 'to the first', 'retention behind, s', 'disk MB', 'memory MB']];
      let answered = 0;
      let over = false;
      const load = drive({
        port,
        connections: plan.connections,
        more: () => !over,
        request: roundTrip('brief'),
        accept: (n, status, json) => ++answered && isResultOf(n, status, json),
      });
      const rateOver = async (ms) => {
        const [before, began] = [answered, performance.now()];
        await Promise.race([load, sleep(ms)]);
        return (1000 * (answered - before)) / (performance.now() - began);
      };
      await rateOver((KEEP_BRIEFLY_S + plan.warmup) * 1000);
      for (let minute = 1, first; minute <= plan.minutes; minute++) {
        const rate = await rateOver(MINUTE_MS);
        first ??= rate;
        const held = [await retentionLagS(store), diskMb(store), sumOver(pids, memoryMb)];
        rows.push([`${minute}`, figure(rate), `${(rate / first).toFixed(2)}x`, ...held.map(figure)]);
        console.error(`  ${rows.at(-1).join('  ')}`);
      }
      over = true;
      await load;
      return rows;
    }),
  );
}

/** How long ago the oldest remaining operation should have been deleted. */
async function retentionLagS({ url }) {
  const store = await storeAt(url).open({ namespace: 'raincheck' });
  try {
    const [oldest] = (await store.list({ limit: 1, oldestFirst: true })).operations;
    return Math.max(0, Date.now() - oldest.keptUntil) / 1000;
  } finally {
    await store.close();
  }
}
