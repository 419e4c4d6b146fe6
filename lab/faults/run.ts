/** Runs one scenario: starts its servers, drives the workload through faults, and checks the history. */
import { mkdirSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Stats } from '../../src/protocol/stats.js';
import { type Defer, scope } from '../../test/services/program.js';
import { check, type Verdict } from './check/check.js';
import { now, openRecorder, readHistory } from './history.js';
import { faultsOf } from './nemesis/faults.js';
import { injectAll } from './nemesis/nemesis.js';
import { Probes } from './nemesis/probes.js';
import { FEW_SLOTS } from './settings.js';
import { openSite, type SiteSetup } from './site/site.js';
import { Calls } from './workload/calls.js';
import { drain } from './workload/drain.js';
import { recordFinalState } from './workload/final-state.js';
import { Gateways } from './workload/gateways.js';
import { Workload } from './workload/workload.js';

export interface Plan extends SiteSetup {
  faults: number;
  seed: number;
  /** Injects only the faults whose names match. */
  only?: RegExp;
  /** How long to wait at the end for work and files that do not change. It must outlast an upload's record. */
  patienceSeconds?: number;
  signal: AbortSignal;
  say?(news: string): void;
}

export interface Finding extends Verdict {
  title: string;
  seed: number;
  seconds: number;
  passed: boolean;
  /** The faults that could not be injected on this machine. */
  skipped: string[];
  /** For short work, the share of samples that showed claims ahead. A run with few says little about them. */
  claimedAhead?: number;
}

export async function runScenario(plan: Plan): Promise<Finding> {
  const { scenario, seed, history } = plan;
  const began = now();
  rmSync(history, { recursive: true, force: true });
  mkdirSync(history, { recursive: true });
  const { defer, cleanUp } = scope();
  const driven = await drive(plan, defer).finally(cleanUp);
  const verdict = check(await readHistory(history));
  const passed = verdict.violations.length + verdict.failures.length === 0;
  return { title: scenario.title, seed, seconds: Math.round((now() - began) / 1000), passed, ...driven, ...verdict };
}

async function drive(plan: Plan, defer: Defer): Promise<Pick<Finding, 'skipped' | 'claimedAhead'>> {
  const { operations, seed, history, only = /./, patienceSeconds = 60, say } = plan;
  const stopping = new AbortController();
  const signal = AbortSignal.any([plan.signal, stopping.signal]);
  const record = openRecorder(history, defer);
  const site = await openSite(plan, record, defer);
  const gateways = new Gateways(site.gateways, signal, record);
  defer(() => gateways.close());
  const calls = new Calls(gateways, record);
  const workload = new Workload(calls, site, plan, defer);
  await workload.prepare();
  const probes = new Probes(site, workload, signal, defer);
  const reporter = setInterval(() => say?.(`${calls.progress.operations} operations`), 15_000);
  defer(() => clearInterval(reporter));
  const faults = faultsOf(site, workload).filter(({ name }) => only.test(name));
  if (plan.faults > 0 && faults.length === 0) throw new Error(`No fault of this scenario matches ${only}.`);

  let injected = false;
  const progress = (): number => calls.progress.operations / operations;
  const nemesis = injectAll({ faults, count: plan.faults, seed, progress, record, probes, signal });
  const upgrading = plan.scenario.upgrade?.(site, progress, signal);
  const injecting = Promise.all([nemesis, upgrading]);
  const enough = (): boolean => injected && progress() >= 1;
  const calling = workload.run(enough);
  const watching = plan.mix === 'short' ? sampleClaimsAhead(calls, enough) : undefined;
  await Promise.all([injecting.then(() => (injected = true)), calling, watching]).catch(async (error: unknown) => {
    stopping.abort(error);
    await Promise.allSettled([nemesis, upgrading, calling, watching]);
    throw error;
  });

  say?.('draining');
  await Promise.all(
    [...site.gateways, ...site.workers, ...site.remotes.map(({ worker }) => worker)].map(({ ready }) => ready),
  );
  await drain(workload, 1000 * patienceSeconds);
  await Promise.all(calls.progress.afterDrain.map((resume) => resume()));
  say?.('reading the final state');
  await recordFinalState(calls, site, await readHistory(history, 'file'), patienceSeconds);
  return { skipped: [site.store.skipped ?? [], site.files.skipped ?? []].flat(), claimedAhead: await watching };
}

/** Resolves to the share of samples in which more were running than twice the workers' slots. */
async function sampleClaimsAhead(calls: Calls, enough: () => boolean): Promise<number> {
  let [samples, ahead] = [0, 0];
  for (; !enough(); samples++) {
    await sleep(200);
    const { tasks } = await calls.read<Stats>('/v1/stats');
    if (tasks.reduce((sum, { running }) => sum + running, 0) > 4 * FEW_SLOTS) ahead++;
  }
  return ahead / samples;
}
