import { drive, httpRequest } from '../../load.mjs';
import { memoryMb } from '../../processes.mjs';
import { summarize } from '../../statistics.mjs';
import { TASK } from '../../workload.mjs';
import { compare } from '../compare.mjs';
import { prefill } from '../prefill.mjs';
import { roundTripRate, sumOver, withDeployment, withStore } from '../site.mjs';

const BURST = 30_000;
const STATUS_READS = 600;
const CHECK_EVERY = 30;

export const FILLINGS = {
  queued: (count) => ({ task: TASK, count }),
  ended: (count) => ({ task: TASK, count, ended: true }),
  // Each of its 100,000 keys has one that can start, and one that waits behind that.
  keys: () => ({ task: 'scattered', count: 200_000 }),
};

/** Full stores beside an empty one. Each has a server of its own, and the empty one is new for every trial. */
export function size(name, plan, sides = [{ name: 'empty' }]) {
  const filling = plan.fillings[sides.length - 1];
  if (!filling) {
    return compare(sides, plan, ({ store }) => (store ? trial(store, plan) : withStore(name, (s) => trial(s, plan))));
  }
  return withStore(name, async (store) => {
    const wanted = FILLINGS[filling](plan.stored);
    console.error(`  storing ${wanted.count} (${filling})`);
    await prefill(store, wanted);
    return size(name, plan, [...sides, { name: filling, store }]);
  });
}

async function trial(store, plan) {
  const figures = await withDeployment(store, TASK, plan, async (gateway, gatewayPids) => {
    const port = await gateway.serve({ working: false }, '--poll-limit', '0');
    const warmUp = await gateway.submit(BURST);
    const began = performance.now();
    const ids = await gateway.submit(BURST);
    const submitMs = performance.now() - began;
    const statusMs = await timeStatusRead(port, ids.at(-1));
    // The worker stops as soon as it can, since it goes on into the backlog.
    const memory = await withDeployment(store, TASK, plan, async (worker, workerPids) => {
      await worker.work();
      await gateway.reach(ids.at(-1));
      return sumOver([...gatewayPids, ...workerPids], memoryMb);
    });
    await gateway.checkDrained(warmUp, CHECK_EVERY);
    return {
      'submits/s': (1000 * BURST) / submitMs,
      'drain/s': (1000 * BURST) / (await gateway.checkDrained(ids, CHECK_EVERY)),
      'status ms': statusMs,
      'memory MB': memory,
    };
  });
  return { 'round trips/s': await roundTripRate(store, 'plain', plan), ...figures };
}

async function timeStatusRead(port, id) {
  const times = [];
  let sentAt;
  await drive({
    port,
    connections: 1,
    more: (n) => n < STATUS_READS,
    request() {
      sentAt = performance.now();
      return httpRequest('GET', `/v1/operations/${id}`);
    },
    accept(_, status, { ahead }) {
      times.push(performance.now() - sentAt);
      return status === 200 && ahead > 0;
    },
  });
  return summarize(times.slice(STATUS_READS / 2)).median;
}
