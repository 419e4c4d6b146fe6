/** One scenario, from starting its servers to the verdict. */
import { mkdirSync, rmSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { type Defer, scope } from '../../test/services/program.js';
import { check, type Verdict } from './check/check.js';
import { now, openRecorder, readHistory } from './history.js';
import { faultsOf } from './nemesis/faults.js';
import { strikeAll } from './nemesis/nemesis.js';
import type { Scenario } from './scenarios.js';
import { openSite } from './site/site.js';
import { Calls } from './workload/calls.js';
import { takeCensus } from './workload/census.js';
import { drain } from './workload/drain.js';
import { Gateways } from './workload/gateways.js';
import { Workload } from './workload/workload.js';

export interface Plan {
  scenario: Scenario;
  operations: number;
  faults: number;
  seed: number;
  /** Only the faults whose names match. */
  only?: RegExp;
  /** A folder for the history and the logs. What it held is lost. */
  history: string;
  /** The command line under test. */
  cli?: string;
  signal: AbortSignal;
  say?(news: string): void;
}

export interface Finding extends Verdict {
  title: string;
  seed: number;
  seconds: number;
  passed: boolean;
  /** The faults that this machine could not make. */
  skipped: string[];
}

const CLI = fileURLToPath(new URL('../../dist/cli/main.js', import.meta.url));

export async function runScenario(plan: Plan): Promise<Finding> {
  const { scenario, seed, history } = plan;
  const began = now();
  rmSync(history, { recursive: true, force: true });
  mkdirSync(history, { recursive: true });
  const { defer, cleanUp } = scope();
  const skipped = await drive(plan, defer).finally(cleanUp);
  const verdict = check(readHistory(history));
  // Lost writes can break most promises, but they neither make up work nor stop the queue.
  const broken = verdict.violations.filter(({ invariant }) => !scenario.mayLose || /unasked|draining/.test(invariant));
  const passed = broken.length + verdict.mishaps.length === 0;
  return { title: scenario.title, seed, seconds: Math.round((now() - began) / 1000), passed, skipped, ...verdict };
}

async function drive(plan: Plan, defer: Defer): Promise<string[]> {
  const { operations, seed, history, only = /./, say } = plan;
  const stopping = new AbortController();
  const signal = AbortSignal.any([plan.signal, stopping.signal]);
  const record = openRecorder(history, defer);
  const site = await openSite({ ...plan, cli: plan.cli ?? CLI, record }, defer);
  const faults = (workload: Workload) => faultsOf(site, workload).filter(({ name }) => only.test(name));
  const gateways = new Gateways(
    site.gateways.map(({ setup }) => setup.door?.port as number),
    signal,
  );
  defer(() => gateways.close());
  const calls = new Calls(gateways, record);
  const workload = new Workload(calls, seed, site.store.ledger !== undefined);
  const reporter = setInterval(() => say?.(`${calls.accepted.size} operations`), 15_000);
  defer(() => clearInterval(reporter));
  if (plan.faults > 0 && faults(workload).length === 0) throw new Error(`No fault of this scenario matches ${only}.`);

  let struck = false;
  const progress = (): number => calls.accepted.size / operations;
  const striking = strikeAll({ faults: faults(workload), count: plan.faults, seed, progress, record, signal });
  const calling = workload.run(() => struck && progress() >= 1);
  await Promise.all([striking.then(() => (struck = true)), calling]).catch(async (error: unknown) => {
    stopping.abort(error);
    await Promise.allSettled([striking, calling]);
    throw error;
  });

  say?.('draining');
  await Promise.all([...site.gateways, ...site.workers].map(({ ready }) => ready));
  await drain(calls, workload.stuck, history);
  say?.('taking the census');
  await takeCensus(calls, site, readHistory(history, 'file'));
  return [site.store.skipped ?? [], site.files.fill ? [] : 'full disks (this user may not mount a tmpfs)'].flat();
}
