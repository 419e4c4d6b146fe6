/** What the model answers to each read. */
import type { ListQuery, StreamQuery } from '../../src/store/store.js';
import { holdingGate } from './gates.js';
import { lastPosition } from './journals.js';
import { isHeldByParent, type Model, type Operation } from './state.js';

/** Without the payloads, and without the outlook's estimates. */
export function recordOf(model: Model, operation: Operation) {
  const {
    id,
    tenant,
    task,
    status,
    createdAt,
    terms,
    attempt,
    startedAt,
    outcome,
    entry,
    parent,
    folders,
    suspension,
  } = operation;
  const lease = status === 'running' ? model.leaseOf(operation) : undefined;
  return {
    ...{ id, tenant, task, status, createdAt, attempt, startedAt, parent, folders },
    suspended: suspension && {
      waitsFor: suspension.waitsFor,
      wakeAt: suspension.wakeAt,
      entries: lastPosition(operation),
    },
    policy: terms.policy,
    finishedAt: outcome?.at,
    keptUntil: outcome?.keptUntil,
    progress: (suspension ?? lease ?? outcome)?.progress,
    entriesAtCancel: outcome?.entriesAtCancel,
    tags: operation.tags,
    error: outcome?.failure?.error,
    fence: lease?.fence ?? outcome?.fence,
    files: outcome?.files,
    position: entry?.position,
    outlook: outcome || suspension ? undefined : outlookOf(model, operation),
  };
}

function outlookOf(model: Model, operation: Operation) {
  const { task, held, stage, dueAt } = operation;
  const atStage = isHeldByParent(model, operation)
    ? 'parent'
    : ['delay', 'stream', 'gate'].find((shown) => shown === stage);
  return {
    now: model.now,
    waitsFor: held ? 'sender' : atStage,
    gate: stage === 'gate' ? holdingGate(model, operation) : undefined,
    notBefore: stage === 'delay' || dueAt > model.now ? dueAt : undefined,
    running: model.leasesOn(task).length,
    paused: model.paused.has(task) || undefined,
  };
}

export function list(model: Model, query: ListQuery) {
  const { tenant, task, status, code, tag, parent, since = 0, until = Infinity, oldestFirst } = query;
  const found = model.operations.filter(
    (each) =>
      (!tenant || each.tenant === tenant) &&
      (!task || each.task === task) &&
      (!status || each.status === status) &&
      (!code || each.outcome?.failure?.code === code) &&
      (!tag || each.tags?.includes(tag)) &&
      (!parent || each.parent === parent) &&
      since <= each.createdAt &&
      each.createdAt < until,
  );
  return (oldestFirst ? found : found.reverse()).map((each) => {
    const { outlook, ...record } = recordOf(model, each);
    return { ...record, hold: outlook?.waitsFor && { waitsFor: outlook.waitsFor, gate: outlook.gate?.name } };
  });
}

export function readStream(model: Model, { tenant, stream, after, limit, maxBytes }: StreamQuery) {
  const all = model.entriesOf(tenant, stream);
  const readable = (model.openEntries(tenant, stream)[0]?.position ?? all.length + 1) - 1;
  const entries = [];
  let bytes = 0;
  for (const { operation, position, shows } of all.slice(after, readable)) {
    if (!model.exists(operation)) continue;
    entries.push({ position, id: operation.id, ...shows });
    bytes += Buffer.byteLength(shows.result ?? '');
    if (entries.length === limit || bytes >= maxBytes) return { entries, through: position };
  }
  return { entries, through: Math.max(after, readable) };
}

/** Without `waitingSince`. */
export function counts(model: Model) {
  const names = new Set([...model.paused, ...model.operations.map(({ task }) => task)]);
  const tasks = [...names].sort().map((task) => {
    const states = model.operations
      .filter((each) => each.task === task)
      .map((each) => (each.suspension ? 'waiting' : each.status));
    const count = (state) => states.filter((each) => each === state).length;
    return {
      task,
      paused: model.paused.has(task),
      queued: count('queued'),
      ready: model.ready(task).length,
      running: count('running'),
      waiting: count('waiting'),
      failed: count('failed'),
    };
  });
  return {
    now: model.now,
    tasks: tasks.filter((each) => each.paused || each.queued + each.running + each.waiting + each.failed > 0),
  };
}
