import { once } from 'node:events';
import { request } from 'node:http';
import { Readable } from 'node:stream';
import { json } from 'node:stream/consumers';
import { linesOf } from '../../../../dist/protocol/lines.js';
import { apiAt, peakMemoryMb } from '../../../rig.mjs';
import { TASK } from '../../workload.mjs';
import { compare } from '../compare.mjs';
import { withDeployment, withStore } from '../site.mjs';

/** A drain's rate does not change with its size, and filling a store over HTTP is slow. */
const LARGEST_DRAIN = 100_000;

/** Compares a batch of trivial inputs with a plain drain, at each size. */
export function batch(name, plan) {
  const sides = [
    { name: 'drain' },
    ...plan.children.map((count) => ({ name: `batch of ${count.toLocaleString('en-US')}`, count })),
  ];
  const drained = Math.min(LARGEST_DRAIN, Math.max(...plan.children));
  return compare(sides, plan, ({ count }) =>
    withStore(name, (store) =>
      withDeployment(store, TASK, plan, async (deployment, pids) => {
        const { runMs, allMs = runMs } = count
          ? await timeBatch(deployment, count)
          : { runMs: await deployment.drain(await deployment.fill(drained)) };
        return {
          'operations/s': (1000 * (count ?? drained)) / runMs,
          'with the upload': (1000 * (count ?? drained)) / allMs,
          "gateway's peak MB": peakMemoryMb(pids[0]),
          "worker's peak MB": peakMemoryMb(pids[1]),
        };
      }),
    ),
  );
}

/** From the 202 to the result. Unlike a drain's time, this includes storing the operations, and writing the results. */
async function timeBatch(deployment, count) {
  const api = apiAt(`http://127.0.0.1:${await deployment.serve({ working: false })}`);
  await deployment.work();
  const began = performance.now();
  const upload = request(`${api.url}/v1/tasks/${TASK}/batch`, {
    method: 'POST',
    headers: { 'content-type': 'application/x-ndjson' },
  });
  Readable.from(lines(count)).pipe(upload);
  const { id } = await json((await once(upload, 'response'))[0]);
  const acceptedAt = performance.now();
  await deployment.waitFor(id);
  const endedAt = performance.now();
  const { body, text } = await api.result(id);
  if (body.succeeded !== count) throw new Error(`A batch of ${count} gave ${text}`);
  let right = 0;
  const results = await fetch(new URL(body.results.url, `${api.url}/v1/operations/${id}/result`));
  for await (const line of linesOf(results.body))
    if (JSON.parse(Buffer.from(line)).result.doubled === 2 * right) right++;
  if (right !== count) throw new Error(`Only the first ${right} of ${count} results are right.`);
  return { runMs: endedAt - acceptedAt, allMs: endedAt - began };
}

function* lines(count) {
  for (let from = 0; from < count; from += 1000)
    yield Array.from({ length: Math.min(1000, count - from) }, (_, n) => `{"n":${from + n}}\n`).join('');
}
