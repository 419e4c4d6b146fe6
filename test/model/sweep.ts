/** The model's sweep, once what is overdue has failed. It leaves nothing undone. */
import { release } from './accept.js';
import { remove } from './endings.js';
import type { Model } from './state.js';

export function sweep(model: Model) {
  const { now } = model;
  let released = false;
  for (const sender of model.senders.values()) {
    const timedOut = [...sender.numbers].filter(([, { heldUntil }]) => heldUntil <= now).map(([number]) => number);
    release(model, sender, Math.max(0, ...timedOut));
    released ||= timedOut.length > 0;
  }

  const due = model.operations.filter(({ gate, dueAt }) => gate === 'delay' && dueAt <= now);
  for (const operation of due.sort((a, b) => a.dueAt - b.dueAt)) model.schedule(operation, 'delay');

  const unkept = model.operations.filter(({ outcome }) => outcome?.keptUntil <= now);
  for (const operation of unkept) remove(model, operation);
  for (const [name, { forgetAt }] of model.keys) if (forgetAt <= now) model.keys.delete(name);
  model.moveOn();

  return {
    now,
    lapsed: lapsed(model),
    removedWithFiles: unkept
      .filter(({ outcome }) => outcome.files)
      .map(({ id, outcome }) => ({ id, fence: outcome.fence })),
    changed: released || due.length + unkept.length > 0,
    nextInMs: nextDueIn(model),
  };
}

function lapsed(model: Model) {
  return model.leases
    .filter(({ until }) => until <= model.now)
    .map(({ operation, fence, attempt }) => ({
      ...{ id: operation.id, task: operation.task, fence, attempt },
      policy: model.exists(operation) ? operation.terms.policy : '',
      failures: model.exists(operation) ? operation.failures : 0,
    }));
}

function nextDueIn({ now, operations, keys, senders }: Model) {
  const times = [
    ...operations.flatMap((each) => [
      each.gate === 'delay' ? each.dueAt : undefined,
      each.expiresAt,
      each.outcome?.keptUntil,
    ]),
    ...[...keys.values()].map(({ forgetAt }) => forgetAt),
    ...[...senders.values()].flatMap(({ numbers }) => [...numbers.values()].map(({ heldUntil }) => heldUntil)),
  ].filter((time) => time !== undefined);
  return times.length > 0 ? Math.min(...times) - now : undefined;
}
