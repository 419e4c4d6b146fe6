import { httpRequest } from '../../../load.mjs';
import { apiAt } from '../../../rig.mjs';
import { idleLatency, SAMPLES } from '../../idle-latency.mjs';
import { latency } from '../../measures.mjs';
import { TASK } from '../../workload.mjs';
import { compare } from '../compare.mjs';
import { untilSuspended, withDeployment, withStore } from '../site.mjs';

const SIDES = [
  { name: 'a submit, to its start', task: TASK, time: (deployment, folder) => latency.run(deployment, {}, { folder }) },
  { name: 'a signal, to its handler going on', task: 'patient', time: timeSignals },
];

/** Compares the idle latency of a signal with that of a submit. */
export function signal(name, plan) {
  return compare(SIDES, plan, ({ task, time }) =>
    withStore(name, (store) =>
      withDeployment(store, task, plan, async (deployment, _, folder) => ({ ms: await time(deployment, folder) })),
    ),
  );
}

/** Every operation is suspended before the first signal, so each time includes a claim and a replay. */
async function timeSignals(deployment, folder) {
  const port = await deployment.serve({ working: true }, '--poll-limit', '0');
  const api = apiAt(`http://127.0.0.1:${port}`);
  const ids = [];
  while (ids.length < SAMPLES) ids.push(await api.submit('patient', { waitsFor: 'signal' }));
  for (const id of ids) await untilSuspended(api, id, 'signal');
  const request = (n) =>
    httpRequest('POST', `/v1/operations/${ids[n]}/signals/signal`, { body: `{"n":${n},"stamped":true}` });
  const ms = await idleLatency({ port, folder, request, status: 200 });
  await deployment.checkDrained(ids);
  return ms;
}
