import { apiAt, childrenOf, peakMemoryMb, sumOver } from '../../../rig.mjs';
import { TASK } from '../../workload.mjs';
import { compare } from '../compare.mjs';
import { withDeployment, withStore } from '../site.mjs';

const WIDTH = 64;

/** Compares a parent that maps over trivial children with a plain drain of as many, at each size. */
export async function map(name, plan) {
  const rows = [];
  for (const count of plan.children) {
    const size = count.toLocaleString('en-US');
    const sides = [
      { name: `drain of ${size}`, task: TASK, time: async (site) => site.drain(await site.fill(count)) },
      { name: `map of ${size}`, time: (site) => timeMap(site, { count }) },
      { name: `map of ${size}, ${WIDTH} at once`, time: (site) => timeMap(site, { count, concurrency: WIDTH }) },
    ];
    const table = await compare(sides, plan, (side) => withStore(name, (store) => trial(store, plan, side, count)));
    rows.push(...table.slice(rows.length === 0 ? 0 : 1));
  }
  return rows;
}

function trial(store, plan, { task = `parent,${TASK}`, time }, count) {
  return withDeployment(store, task, plan, async (deployment, pids) => {
    const elapsedMs = await time(deployment);
    const worker = pids.at(-1);
    return {
      'operations/s': (1000 * count) / elapsedMs,
      "worker's peak MB": peakMemoryMb(worker),
      "handler's peak MB": sumOver(childrenOf(worker), peakMemoryMb),
    };
  });
}

/** From the submit to the parent's result. Unlike a drain's time, this includes storing the operations. */
async function timeMap(deployment, input) {
  const api = apiAt(`http://127.0.0.1:${await deployment.serve({ working: false })}`);
  await deployment.work();
  const began = performance.now();
  const id = await api.submit('parent', input);
  await deployment.waitFor(id);
  const elapsedMs = performance.now() - began;
  const { body, text } = await api.result(id);
  if (body.right !== input.count) throw new Error(`A map of ${input.count} gave ${text}`);
  return elapsedMs;
}
