import { drive, httpRequest, sustainedRate } from '../load.mjs';
import { idleLatency, SAMPLING } from './idle-latency.mjs';
import { isResultOf, STEPS, stampedRequest, submitRequest, WAIT } from './workload.mjs';

/** How many of the submits are read back. */
const READ_BACK = 1000;

const roundTrips = {
  name: 'round-trips',
  title: 'HTTP round trips',
  describe: ({ connections, seconds, warmup }) =>
    `HTTP round trips (Prefer: wait): ${connections} connections, ${seconds} s after ${warmup} s of warm-up`,

  async run(system, plan) {
    const port = await system.serve({ working: true });
    return sustainedRate(plan, { port, request: (n) => submitRequest(n, WAIT), accept: isResultOf });
  },
};

const submits = {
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
    await drive({
      port,
      connections: 8,
      count: Math.ceil(ids.length / step),
      request: (i) => httpRequest('GET', `/v1/operations/${ids[i * step]}?include=input`),
      accept: (i, status, json) => status === 200 && json.input?.n === i * step,
    });
    return rate;
  },
};

export const drain = {
  name: 'drain',
  title: 'Drain of a backlog',
  describe: ({ backlog, connections }) =>
    `Drain of ${backlog.toLocaleString('en-US')} by a new worker, ${connections} at once: first start to last finish`,

  async run(system, { backlog }) {
    const ids = await system.fill(backlog);
    const elapsedMs = await system.drain(ids);
    if (!(elapsedMs > 0)) throw new Error('The drain was too short to time. Raise --backlog.');
    return (1000 * backlog) / elapsedMs;
  },
};

export const latency = {
  name: 'latency',
  title: 'Idle, from a submit to its handler (less is better)',
  unit: 'ms',
  describe: () => `Idle, from sending an HTTP submit to its handler's start: ${SAMPLING}`,

  async run(system, _plan, { folder }) {
    const port = await system.serve({ working: true });
    return idleLatency({ port, folder, request: stampedRequest, status: 202 });
  },
};

const steps = {
  name: 'steps',
  title: 'Steps',
  describe: ({ flows, connections }) =>
    `Steps, in a drain of ${flows.toLocaleString('en-US')} tasks of ${STEPS} steps each, ${connections} at once`,

  async run(system, { flows }) {
    const ids = await system.fill(flows);
    const elapsedMs = await system.drain(ids);
    const stored = await system.countSteps(ids);
    if (stored !== flows * STEPS) throw new Error(`The store holds ${stored} of ${flows * STEPS} steps.`);
    return (1000 * stored) / elapsedMs;
  },
};

/**
 * A measure has a `name`, a `title` for the chart, `describe(plan)`, and `run(system, plan, sandbox)`. `run` resolves
 * to a rate per second, or to a value in the measure's `unit` if it has one.
 */
export const MEASURES = [roundTrips, submits, drain, latency, steps];
