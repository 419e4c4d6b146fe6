// The one-shot tasks, and those that use every later feature. The remote TypeScript worker loads this file too.
import { readFileSync } from 'node:fs';
import { remote, task } from 'raincheck';
import { followPlan } from './plan.mjs';
import { defaults, record, recorded } from './tasks.mjs';

export { tasks } from './tasks.mjs';

const { FAULTS_LIMITS, FAULTS_CRON, FAULTS_VERSION, RAINCHECK_WORKER_URL } = process.env;
const { active, activePerKey, running, rate, ratePerKey } = JSON.parse(FAULTS_LIMITS);
/** A deploy changes this file, and each new process then runs another version of the plans. */
const version = Number(readFileSync(FAULTS_VERSION, 'utf8'));
const run = recorded(followPlan(version), version);
const far = RAINCHECK_WORKER_URL ? run : remote();
const key = ({ gate }) => gate;

export const flows = [
  { name: 'flow' },
  // The usual timeout would end a handler that a cancel had missed.
  { name: 'endless', timeout: '2h' },
  { name: 'upload', uploads: { data: '20mb' } },
  { name: 'gated', perTenant: { maxActive: (tenant) => active[tenant] }, perKey: { key, maxActive: activePerKey } },
  { name: 'capped', maxRunning: running },
  { name: 'rated', perTenant: { rateLimit: rate }, perKey: { key, rateLimit: ratePerKey } },
  { name: 'far', run: far },
  { name: 'far-once', run: far, guarantee: 'at-most-once' },
  { name: 'far-probe', run: far },
  { name: 'python', run: remote() },
  { name: 'python-probe', run: remote() },
  { name: 'python-once', run: remote(), guarantee: 'at-most-once' },
  { name: 'tick', schedule: { cron: FAULTS_CRON }, run: (_, { id }) => record({ type: 'ticked', id }) },
].map((options) => task({ ...defaults, signals: { go: defaults.input }, run, ...options }));
