import { sustainedRate } from '../load.mjs';
import { checkStored, submitRequest } from '../workload.mjs';

const READ_BACK = 1000;

export const submits = {
  name: 'submits',
  title: 'HTTP submits',
  describe: ({ connections, seconds, warmup }) =>
    `HTTP submits (202), no worker: ${connections} connections, ${seconds} s after ${warmup} s of warm-up`,

  async run(system, plan) {
    const port = await system.serve({ working: false });
    const ids = [];
    const rate = await sustainedRate(plan, {
      port,
      request: submitRequest,
      accept(n, status, json) {
        ids[n] = json?.id;
        return status === 202 && typeof ids[n] === 'string';
      },
    });
    if (new Set(ids).size !== ids.length) throw new Error('Two submits were given one id.');
    const step = Math.ceil(ids.length / READ_BACK);
    await checkStored(
      port,
      ids.flatMap((id, n) => (n % step === 0 ? [{ id, n }] : [])),
    );
    return rate;
  },
};
