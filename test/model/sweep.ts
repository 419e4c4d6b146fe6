/** The model's sweep. */
import { CANCELED } from '../../src/store/failures.js';
import { release } from './accept.js';
import { cancel, remove } from './endings.js';
import { freeSpentPlaces } from './gates.js';
import { giveOutcome, hasNeededFiles, isShared } from './groups.js';
import { wake } from './journals.js';
import type { Model, Operation } from './state.js';

export function inClosedGroups(model: Model) {
  return model.pending.filter(({ group }) => group.closedAt);
}

/** A sweep's first part. Returns true if it canceled or woke anything. */
export function sweepClosedGroups(model: Model) {
  const statuses = () => model.operations.map(({ status }) => status).join();
  const before = statuses();
  const unawaited = inClosedGroups(model);
  const unshared = unawaited.filter(({ child }) => !isShared(model, child));
  for (const { child } of unshared) if (!child.outcome) cancel(model, child);
  for (const pending of unawaited) {
    const { child } = pending;
    if (child.outcome) continue;
    // If those cancels closed its last open group, the store may have come to it before them, or after.
    const isCanceled = !isShared(model, child) && (model.stored.get(child.id)?.status ?? 'canceled') === 'canceled';
    if (isCanceled) cancel(model, child);
    else giveOutcome(model, pending, { status: 'canceled', failure: CANCELED });
  }
  return statuses() !== before;
}

/** The rest of a sweep, once what is overdue has failed. */
export function sweep(model: Model) {
  const { now } = model;
  freeSpentPlaces(model);
  let released = false;
  for (const sender of model.senders.values()) {
    const timedOut = [...sender.numbers].filter(([, { heldUntil }]) => heldUntil <= now).map(([number]) => number);
    release(model, sender, Math.max(0, ...timedOut));
    released ||= timedOut.length > 0;
  }

  const due = model.operations.filter(({ stage, dueAt }) => stage === 'delay' && dueAt <= now);
  for (const operation of due.sort((a, b) => a.dueAt - b.dueAt)) model.schedule(operation, 'delay');

  const woken = model.operations.filter(({ suspension }) => suspension?.wakeAt <= now);
  for (const operation of woken) wake(model, operation, operation.suspension.wakeAt);

  const unkept = removeUnkept(model);
  for (const [name, { forgetAt }] of model.keys) if (forgetAt <= now) model.keys.delete(name);
  model.moveOn();

  return {
    now,
    lapsed: lapsed(model),
    removedWithFiles: unkept.flatMap(foldersOf),
    changed: released || due.length + woken.length + unkept.length > 0,
    nextInMs: nextDueIn(model),
  };
}

/** Removing a parent can let its children go, so this repeats until nothing more can be removed. */
function removeUnkept(model: Model): Operation[] {
  const isDue = ({ status, outcome }: Operation) =>
    outcome?.keptUntil <= model.now || (status === 'succeeded' && outcome.keptUntil === undefined);
  const due = model.operations.filter(isDue);
  const unkept = due.filter((operation) => !hasNeededFiles(model, operation));
  for (const operation of unkept) remove(model, operation);
  if (unkept.length > 0) return [...unkept, ...removeUnkept(model)];
  for (const { outcome } of due) outcome.keptUntil = undefined;
  return [];
}

function foldersOf({ id, folders = [], outcome }: Operation) {
  return [...new Set(outcome.files ? [...folders, outcome.fence] : folders)].map((fence) => ({ id, fence }));
}

function lapsed(model: Model) {
  return model.leases
    .filter(({ until }) => until <= model.now)
    .map(({ operation, fence, attempt, provisional }) => ({
      ...{ id: operation.id, task: operation.task, fence, attempt, provisional },
      policy: model.exists(operation) ? operation.terms.policy : '',
      failures: model.exists(operation) ? operation.failures : 0,
    }));
}

function nextDueIn({ now, operations, keys, senders, gates }: Model) {
  const times = [
    ...operations.flatMap((each) => [
      each.stage === 'delay' ? each.dueAt : undefined,
      each.expiresAt,
      each.suspension?.wakeAt,
      each.outcome?.keptUntil,
    ]),
    ...gates.flatMap(({ spent }) => spent),
    ...[...keys.values()].map(({ forgetAt }) => forgetAt),
    ...[...senders.values()].flatMap(({ numbers }) => [...numbers.values()].map(({ heldUntil }) => heldUntil)),
  ].filter((time) => time !== undefined);
  return times.length > 0 ? Math.min(...times) - now : undefined;
}
