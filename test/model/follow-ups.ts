/**
 * When follow-ups come due. Their ids, and their order within one verb, are the store's to choose. So the model only
 * lists them in `due`, and accepts each once it has found it in the store.
 */
import { type FollowUp, isSameFollowUp, LINE_PATIENCE_MS, MAX_FOLLOW_UPS } from '../../src/store/store.js';
import type { Model, Operation } from './state.js';

/** Those of `given` that the operation does not have. */
export function newFollowUps(operation: Operation | undefined, given: FollowUp[] = []) {
  return given.filter((each) => !operation?.followUps.some((kept) => isSameFollowUp(kept, each)));
}

export function addFollowUps(model: Model, operation: Operation, added: FollowUp[]) {
  operation.followUps = [...operation.followUps, ...added].slice(0, MAX_FOLLOW_UPS);
  if (operation.outcome) followEnding(model, operation, added);
}

export function followEnding(model: Model, operation: Operation, followUps = operation.followUps) {
  for (const each of followUps) if (!(each.line && blocksStream(operation))) comeDue(model, operation, each);
}

export function followFailure(model: Model, operation: Operation) {
  const { tenant, task } = operation;
  if (model.onFailure?.until > model.now && model.onFailure.task !== task)
    comeDue(model, operation, { ...model.onFailure, to: JSON.stringify({ tenant, task }), withResult: false });
}

/** For an ended operation that is being removed, or reopened in another stream. A blocking failure's position closes. */
export function leaveStream(model: Model, operation: Operation) {
  const { followUps, entry, outcome } = operation;
  operation.followUps = followUps.filter(({ line }) => !line);
  if (!blocksStream(operation)) return;
  entry.shows = { status: 'failed', error: outcome.failure.error };
  for (const each of followUps) if (each.line) comeDue(model, operation, each);
}

function blocksStream({ outcome, entry }: Operation) {
  return outcome && entry && !entry.shows;
}

function comeDue(model: Model, operation: Operation, { tenant, task, to, terms, withResult, line }: FollowUp) {
  const { id, status, attempt, startedAt, entry, createdAt, outcome } = operation;
  const cause = {
    ...{ id, status, createdAt, attempt, position: entry?.position },
    ...{ startedAt, finishedAt: outcome.at, keptUntil: outcome.keptUntil },
    error: outcome.failure && JSON.parse(outcome.failure.error),
    result: withResult && outcome.result ? JSON.parse(outcome.result) : undefined,
  };
  const inLine = line &&
    entry && {
      sender: { name: line, number: entry.position, gapTimeoutMs: LINE_PATIENCE_MS },
      order: { stream: line, serial: true, block: false },
    };
  model.due.push({
    submission: { tenant, task, terms, priority: 0 },
    input: { to: JSON.parse(to), cause },
    inLine,
    awaited: inLine && firstAwaited(model, operation, tenant, line),
  });
}

/** The first open position of the cause's stream that the line has to wait for. */
function firstAwaited(model: Model, cause: Operation, tenant: string, line: string) {
  const { through } = model.sender(tenant, line);
  const awaited = model
    .openEntries(cause.tenant, cause.entry.stream)
    .find(({ position, operation }) => position > through && operation.followUps.some((each) => each.line === line));
  return awaited?.position ?? Infinity;
}
