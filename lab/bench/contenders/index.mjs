import { BROKERS } from '../services/brokers.mjs';
import { STORES } from '../services/stores.mjs';
import { bareActivemq } from './activemq/contender.mjs';
import { PEERS } from './peers/index.mjs';
import { raincheck, raincheckOver } from './raincheck/contender.mjs';

/**
 * A contender has a `name`, the `measures` that it takes part in, `describe(plan)`, and `open(sandbox, plan)`, which
 * gives the system to measure. Ratios are given to each `peer`, and to a contender's own `baseline`.
 * Of these methods, a system needs those of its measures:
 *
 * - `serve({ working })` starts its HTTP server, with or without a worker, and resolves to the port.
 * - `fill(count)` queues that many, with no worker, and resolves to their ids.
 * - `drain(ids)` works them off, checks every result, and resolves to the milliseconds that the work took.
 */
export const CONTENDERS = [
  ...Object.keys(STORES).map(raincheck),
  ...Object.entries(BROKERS).map(([broker, start]) =>
    raincheckOver(broker, start, broker === 'activemq' ? bareActivemq.name : 'raincheck-sqlite'),
  ),
  bareActivemq,
  ...PEERS,
];
