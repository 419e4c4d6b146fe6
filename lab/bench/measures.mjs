import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { drive, httpRequest, sustainedRate } from '../load.mjs';
import { summarize } from '../statistics.mjs';
import { clockMs, isResultOf, STARTS_FILE, stampedRequest, submitRequest, WAIT } from './workload.mjs';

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

const UNCOUNTED = 200;
const COUNTED = 200;
const PAUSE_MS = 10;

const latency = {
  name: 'latency',
  title: 'Idle, from a submit to its handler (less is better)',
  unit: 'ms',
  describe: () =>
    `Idle, from sending an HTTP submit to its handler's start: the median of ${COUNTED}, ${PAUSE_MS} ms apart, after ${UNCOUNTED} more`,

  async run(system, _plan, sandbox) {
    const port = await system.serve({ working: true });
    const sentAt = [];
    await drive({
      port,
      connections: 1,
      pauseMs: PAUSE_MS,
      count: UNCOUNTED + COUNTED,
      request(n) {
        sentAt[n] = clockMs();
        return stampedRequest(n);
      },
      accept: (_, status) => status === 202,
    });
    await sleep(1000);
    const lines = readFileSync(join(sandbox.folder, STARTS_FILE), 'utf8').trim().split('\n');
    const starts = lines.map((line) => JSON.parse(line));
    if (starts.length !== sentAt.length) throw new Error(`${starts.length} of ${sentAt.length} handlers had started.`);
    return summarize(starts.filter(([n]) => n >= UNCOUNTED).map(([n, at]) => at - sentAt[n])).median;
  },
};

/**
 * A measure has a `name`, a `title` for the chart, `describe(plan)`, and `run(system, plan, sandbox)`. `run` resolves
 * to a rate per second, or to a value in the measure's `unit` if it has one.
 */
export const MEASURES = [roundTrips, submits, drain, latency];
