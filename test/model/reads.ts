/** What the model answers to each read. */
import type { ListQuery, StreamQuery } from '../../src/store/store.js';
import type { Model, Operation } from './state.js';

/** Without the payloads, and without the outlook's estimates. */
export function recordOf(model: Model, operation: Operation) {
  const { id, tenant, task, status, createdAt, terms, attempts, outcome, entry } = operation;
  const lease = status === 'running' ? model.leaseOf(operation) : undefined;
  return {
    ...{ id, tenant, task, status, createdAt },
    policy: terms.policy,
    attempt: attempts.length,
    startedAt: attempts.at(-1)?.startedAt,
    finishedAt: outcome?.at,
    keptUntil: outcome?.keptUntil,
    progress: lease?.progress,
    error: outcome?.failure?.error,
    fence: lease?.fence ?? outcome?.fence,
    files: outcome?.files,
    position: entry?.position,
    outlook: outcome ? undefined : outlookOf(model, operation),
  };
}

function outlookOf(model: Model, { task, held, gate, dueAt }: Operation) {
  return {
    now: model.now,
    waitsFor: held ? 'sender' : ['delay', 'stream'].find((shown) => shown === gate),
    notBefore: gate === 'delay' || dueAt > model.now ? dueAt : undefined,
    running: model.leasesOn(task).length,
    paused: model.paused.has(task) || undefined,
  };
}

export function list(model: Model, { tenant, task, status, code, oldestFirst }: ListQuery) {
  const found = model.operations.filter(
    (each) =>
      (!tenant || each.tenant === tenant) &&
      (!task || each.task === task) &&
      (!status || each.status === status) &&
      (!code || each.outcome?.failure?.code === code),
  );
  return (oldestFirst ? found : found.reverse()).map((each) => ({ ...recordOf(model, each), outlook: undefined }));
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
    const count = (status) => model.operations.filter((each) => each.task === task && each.status === status).length;
    return {
      task,
      paused: model.paused.has(task),
      queued: count('queued'),
      ready: model.ready(task).length,
      running: count('running'),
      failed: count('failed'),
    };
  });
  return { now: model.now, tasks: tasks.filter((each) => each.paused || each.queued + each.running + each.failed > 0) };
}
