/** The model's renew and settle, and its judgement of a claim. */
import { expect } from 'vitest';
import type { Claim, ClaimableTask, Claimed, Lease, Renewal, Settlement, Written } from '../../src/store/store.js';
import { end } from './endings.js';
import { givePlacesUp, spendPlaces } from './gates.js';
import { suspend } from './journals.js';
import { goesBefore, isOverdue, type Model } from './state.js';

function findLease(model: Model, { id, fence }: Lease) {
  return model.leases.find((lease) => lease.operation.id === id && lease.fence === fence);
}

export function renew(model: Model, renewal: Renewal) {
  const lease = findLease(model, renewal);
  if (!lease) return 'lost';
  lease.until = model.now + renewal.leaseMs;
  lease.provisional = undefined;
  lease.progress = renewal.progress ?? lease.progress;
  return lease.canceled ? 'canceled' : 'held';
}

export function settle(model: Model, settlement: Settlement) {
  const { verdict, fence, ifLapsed, ifProvisional } = settlement;
  const lease = findLease(model, settlement);
  if (!lease || (ifLapsed && lease.until > model.now) || (ifProvisional && !lease.provisional)) return 'lost';
  model.leases = model.leases.filter((other) => other !== lease);
  if (lease.canceled) {
    givePlacesUp(model, lease.operation);
    return 'canceled';
  }

  const { operation } = lease;
  const { failure, result, files } = verdict;
  Object.assign(operation.attempts.at(-1), { finishedAt: model.now, error: failure?.error });
  if (verdict.kind === 'succeed') end(model, operation, 'succeeded', { result, files, fence });
  if (verdict.kind === 'fail') end(model, operation, 'failed', { failure });
  if (verdict.kind === 'suspend') suspend(model, operation, verdict);
  if (verdict.kind === 'release') {
    operation.attempts.pop();
    Object.assign(operation, { status: 'queued', startedAt: lease.startedBefore, expiresAt: verdict.expiresAt });
    operation.attempt--;
    model.schedule(operation);
  }
  if (verdict.kind === 'retry') {
    operation.status = 'queued';
    operation.failures += verdict.charged ? 1 : 0;
    operation.alone ||= verdict.alone === true;
    operation.dueAt = model.now + verdict.delayMs;
    model.schedule(operation);
  }
  return 'applied';
}

/** Whose turn it is, and what the fence is, are the store's to choose. So the model checks a claim, and then follows it. */
export function followClaim(model: Model, claim: Claim, { claimed, claimAgainInMs, gateDueInMs }: Written) {
  const share = (task: string, tenant?: string) =>
    claimed.filter((each) => each.task === task && (tenant ?? each.tenant) === each.tenant).length;
  const room = (task: ClaimableTask) =>
    Math.min((task.limit ?? Infinity) - share(task.name), roomUnderLimits(model, task));

  expect(claimed.length, 'the size of the claim').toBeLessThanOrEqual(claim.limit);
  for (const each of claimed) {
    expect(claim.tasks.map(({ name }) => name)).toContain(each.task);
    start(model, claim, each);
  }
  for (const task of claim.tasks) {
    const { name } = task;
    if (share(name) > 0) expect(room(task), `the room under the limits of ${name}`).toBeGreaterThanOrEqual(0);
    for (const left of claimable(model, name)) {
      for (const { tenant } of claimed)
        expect(share(name, tenant), `${tenant}'s share of ${name}`).toBeLessThanOrEqual(share(name, left.tenant) + 1);
      if (room(task) <= 0) continue;
      expect(claimed.length, `a claim that left ${left.id} behind`).toBe(claim.limit);
      for (const other of claimed)
        expect(share(other.task), `the share of ${other.task}`).toBeLessThanOrEqual(share(name) + 1);
    }
  }
  checkWait(model, claim, claimAgainInMs);
  const spentForMs = model.spentForMs.splice(0);
  expect(gateDueInMs, 'when a gate is due').toBe(spentForMs.length > 0 ? Math.min(...spentForMs) : undefined);
}

function claimable(model: Model, task: string, tenant?: string) {
  return model.paused.has(task) ? [] : model.ready(task, tenant).filter((each) => !isOverdue(model, each));
}

function startsInWindow(model: Model, { name, rateLimit }: ClaimableTask) {
  return model.starts.filter(({ task, at }) => task === name && at > model.now - rateLimit?.perMs);
}

export function roomUnderLimits(model: Model, task: ClaimableTask) {
  return Math.min(
    (task.maxRunning ?? Infinity) - model.leasesOn(task.name).length,
    (task.rateLimit?.max ?? Infinity) - startsInWindow(model, task).length,
  );
}

/** Unset unless the task is at its rate limit. */
export function rateAllowsInMs(model: Model, task: ClaimableTask) {
  const starts = startsInWindow(model, task);
  return starts.length >= task.rateLimit?.max ? starts[0].at + task.rateLimit.perMs - model.now : undefined;
}

function start(model: Model, { worker, leaseMs, provisional }: Claim, claimed: Claimed) {
  const { id, fence, task, tenant } = claimed;
  const lane = claimable(model, task, tenant);
  const next = lane.filter((each) => !lane.some((other) => goesBefore(other, each))).map((each) => each.id);
  expect(next, `what ${tenant} may start of ${task}`).toContain(id);

  const operation = model.find(id);
  const { input, terms, failures, alone, order, attempts, dueAt, uncharged, lineage, gates } = operation;
  const attempt = ++operation.attempt;
  expect(claimed).toEqual({
    ...{ id, fence, task, tenant, input, attempt, failures, alone, uncharged, lineage, gates },
    hasOutput: operation.sideJournals?.output && true,
    hasJournal: operation.journal && true,
    policy: terms.policy,
    serial: order?.serial ?? false,
    waitedMs: model.now - dueAt,
    expiresAt: provisional && operation.expiresAt,
  });
  const startedBefore = operation.startedAt;
  operation.status = 'running';
  operation.startedAt = model.now;
  operation.stage = operation.expiresAt = undefined;
  spendPlaces(model, operation);
  attempts.push({ attempt, worker, startedAt: model.now });
  model.leases.push({ operation, fence, attempt, until: model.now + leaseMs, provisional, claimed, startedBefore });
  model.starts.push({ task, at: model.now });
}

/** A store that leaves what is overdue to the sweep may count it as work left behind. */
function checkWait(model: Model, { tasks }: Claim, claimAgainInMs?: number) {
  const soonest = (left: (task: string) => unknown[]) => {
    const waits = tasks.flatMap((task) => (left(task.name).length > 0 ? (rateAllowsInMs(model, task) ?? []) : []));
    return waits.length > 0 ? Math.min(...waits) : undefined;
  };
  const legal = [
    soonest((task) => claimable(model, task)),
    soonest((task) => (model.paused.has(task) ? [] : model.ready(task))),
  ];
  expect(legal, 'when to claim again').toContain(claimAgainInMs);
}
