import { drain } from '../../measures/drain.mjs';
import { inSandbox } from '../../sandbox.mjs';
import { STORES } from '../../services/stores.mjs';
import { Deployment } from './deployment.mjs';

/** Raincheck on one of the `STORES`. */
export function raincheck(store) {
  const { describe, start } = STORES[store];
  return {
    name: `raincheck-${store}`,
    measures: ['round-trips', 'submits', 'drain', 'latency'],
    describe: ({ connections }) => `${describe()}; one handler process, --concurrency ${connections}.`,
    open: async (sandbox, plan) => new Deployment(sandbox, ['--store', await start(sandbox)], plan.connections),
  };
}

/** Raincheck on SQLite, with a broker. `start(sandbox)` starts that, and resolves to its URL. */
export function raincheckOver(broker, start, baseline) {
  const deploy = (sandbox, url, namespace, { connections }) =>
    new Deployment(
      sandbox,
      ['--store', STORES.sqlite.start(sandbox), '--broker', url, '--namespace', namespace],
      connections,
    );
  return {
    name: `raincheck-${broker}`,
    baseline,
    measures: ['drain'],
    describe: () => 'as raincheck-sqlite, through a broker that another deployment has warmed with one drain.',
    async open(sandbox, plan) {
      const url = await start(sandbox);
      await inSandbox((first) => drain.run(deploy(first, url, 'warm-up', plan), plan));
      return deploy(sandbox, url, 'measured', plan);
    },
  };
}
