import { sustainedRate } from '../load.mjs';
import { isResultOf, submitRequest, WAIT } from '../workload.mjs';

export const roundTrips = {
  name: 'round-trips',
  title: 'HTTP round trips',
  describe: ({ connections, seconds, warmup }) =>
    `HTTP round trips (Prefer: wait): ${connections} connections, ${seconds} s after ${warmup} s of warm-up`,

  async run(system, plan) {
    const port = await system.serve({ working: true });
    return sustainedRate(plan, { port, request: (n) => submitRequest(n, WAIT), accept: isResultOf });
  },
};
