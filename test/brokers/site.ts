import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { Link } from '../../src/broker/link.js';
import { createLog } from '../../src/telemetry/log.js';
import { type DeploymentOptions, deployment } from '../rig/deployment.js';
import { ROOT } from '../rig/process.js';

export const range = (count: number) => Array.from({ length: count }, (_, index) => index);

/** A deployment of `tasks.ts` on a broker. */
export async function brokerSite(url: string, { env, ...options }: DeploymentOptions = {}) {
  const tasks = join(ROOT, 'test/brokers/tasks.ts');
  const site = await deployment({ tasks, env: { RAINCHECK_BROKER: url, ...env }, ...options });
  return {
    ...site,
    gateway: (...flags: string[]) => site.serve('--workers', '0', ...flags),
    /** The same deployment, with the tasks of its next release. */
    upgraded: () =>
      deployment({
        tasks: join(ROOT, 'test/brokers/upgraded-tasks.ts'),
        store: site.store,
        env: { RAINCHECK_BROKER: url, RAINCHECK_NAMESPACE: site.namespace, ...env },
      }),
    /** How many submits are waiting for their task, or for room. */
    async deferred(api) {
      const { tasks } = (await api.get('/v1/stats')).body;
      const own = tasks.filter(({ task }) => task.startsWith('raincheck.deferred:'));
      return own.reduce((sum, { queued, running, failed }) => sum + queued + running + failed, 0);
    },
    /** The lines about these operations, as `start ID` and `end ID`. */
    journal: (ids: string[]) =>
      readFileSync(join(site.folder, 'journal'), { encoding: 'utf8', flag: 'a+' })
        .split('\n')
        .filter((line) => ids.includes(line.split(' ')[1])),

    /** Takes notices as a worker would, acknowledges them, and claims nothing. */
    async intercept(names: string[], hear: (notice, link: Link) => void) {
      const link = await Link.open(
        { url, namespace: site.namespace, tasks: names, gateway: false },
        createLog('silent'),
      );
      onTestFinished(() => link.close());
      await link.subscribe({
        source: { kind: 'work', tasks: names },
        window: 100,
        receive({ body, ack }) {
          hear(JSON.parse(Buffer.from(body).toString()), link);
          ack();
        },
      });
      return link;
    },
  };
}
