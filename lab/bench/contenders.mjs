import { inSandbox } from '../sandbox.mjs';
import { bareActivemq } from './bare-activemq.mjs';
import { Deployment } from './deployment.mjs';
import { drain } from './measures.mjs';
import { PEERS } from './peers/index.mjs';
import { BROKERS, STORES } from './servers.mjs';

const STEP_TASKS = new URL('step-tasks.mjs', import.meta.url);

const raincheckOn = ([store, { describe, start }]) => ({
  name: `raincheck-${store}`,
  measures: ['round-trips', 'submits', 'drain', 'latency', 'steps'],
  describe: ({ connections }) => `${describe()}; one handler process, --concurrency ${connections}.`,
  async open(sandbox, plan, measure) {
    const tasks = measure.name === 'steps' ? STEP_TASKS : undefined;
    return new Deployment(sandbox, ['--store', (await start(sandbox)).url], plan.connections, { tasks });
  },
});

const raincheckOver = ([broker, start]) => ({
  name: `raincheck-${broker}`,
  baseline: broker === 'activemq' ? bareActivemq.name : 'raincheck-sqlite',
  measures: ['drain'],
  describe: () => 'as raincheck-sqlite, through a broker that another deployment has warmed with one drain.',
  async open(sandbox, plan) {
    const { url } = await start(sandbox);
    const deploy = (own, namespace) => {
      const flags = ['--store', STORES.sqlite.start(own).url, '--broker', url, '--namespace', namespace];
      return new Deployment(own, flags, plan.connections);
    };
    await inSandbox((first) => drain.run(deploy(first, 'warm-up'), plan));
    return deploy(sandbox, 'measured');
  },
});

/**
 * A contender has a `name`, the `measures` that it takes part in, `describe(plan)`, and `open(sandbox, plan, measure)`,
 * which gives the system to measure. Ratios are given to each `peer`, and to a contender's own `baseline`.
 * A system needs only those of these methods that its measures call:
 *
 * - `serve({ working })` starts its HTTP server, with or without a worker, and resolves to the port.
 * - `fill(count)` queues that many, with no worker, and resolves to their ids.
 * - `drain(ids)` runs them, checks every result, and resolves to the milliseconds that the work took.
 * - `countSteps(ids)` resolves to how many finished steps the store holds for them.
 */
export const CONTENDERS = [
  ...Object.entries(STORES).map(raincheckOn),
  ...Object.entries(BROKERS).map(raincheckOver),
  bareActivemq,
  ...PEERS,
];
