/** An operation as an MCP task. */
import type { OperationRecord } from '../../operations/operations.js';
import { hasEnded, iso, type Operation, type Status } from '../../protocol/wire.js';
import type { Call } from './call.js';
import type { Question } from './questions.js';
import type { Era } from './revisions.js';
import { SIGNAL_TOOL, WAIT_TOOL } from './tool-names.js';

/** Most operations are quick, so a young one is polled sooner than `Retry-After`, in whole seconds, could say. */
const SOONEST_POLL_MS = 200;
/** A client sleeps this long after its user has answered. */
const LATEST_POLL_FOR_INPUT_MS = 2000;

/** In the modern era `failed` is for a JSON-RPC error alone, and a tool's own error is a result. */
const STATUSES: Record<Era, Partial<Record<Status, string>>> = {
  legacy: { succeeded: 'completed', failed: 'failed', canceled: 'cancelled' },
  modern: { succeeded: 'completed', failed: 'completed', canceled: 'cancelled' },
};

const WAITS: Record<NonNullable<Operation['waitsFor']>, string> = {
  delay: 'its start time',
  sender: "its sender's earlier work",
  stream: 'earlier work with the same key',
  parent: 'its turn',
  tenant_limit: "room under its tenant's limit",
  key_limit: "room under its key's limit",
  sleep: 'a timer',
  signal: 'a signal from elsewhere',
  children: 'other operations',
};

export function viewTask(call: Call, record: OperationRecord, questions: Question[] = []): object {
  const { session, era } = call;
  const awaited = questions.map(({ name }) => name);
  const { id, status, createdAt, startedAt, finishedAt, keptUntil } = record;
  // Nothing live is ever deleted, so the time to live is known only at the end.
  const ttl = keptUntil === undefined ? null : Math.max(0, Math.round(keptUntil - createdAt));
  const latestMs = awaited.length > 0 ? LATEST_POLL_FOR_INPUT_MS : Math.max(SOONEST_POLL_MS, Date.now() - createdAt);
  const pollMs = hasEnded(status)
    ? undefined
    : Math.ceil(Math.min(session.operations.retryAfter(record) * 1000, latestMs));
  return {
    taskId: id,
    status: STATUSES[era][status] ?? (awaited.length > 0 ? 'input_required' : 'working'),
    statusMessage: [describeState(session.view(record), awaited), ...howToAnswer(call, questions)].join(' '),
    createdAt: iso(createdAt),
    lastUpdatedAt: iso(finishedAt ?? startedAt ?? createdAt),
    ...(era === 'legacy' ? { ttl, pollInterval: pollMs } : { ttlMs: ttl, pollIntervalMs: pollMs }),
  };
}

/** Says nothing while the client has a form for each signal. */
function howToAnswer({ lacksForms }: Call, questions: Question[]): string[] {
  if (lacksForms && questions.length > 0) {
    const fix = `Answer with the tool ${SIGNAL_TOOL}. ${WAIT_TOOL} with "seconds": 0 gives the value's schema.`;
    return ['This client did not declare "elicitation", so it gets no form.', fix];
  }
  const paused = questions.filter(({ isPaused }) => isPaused).map(({ name }) => name);
  if (paused.length === 0) return [];
  const pause = `The form for "${paused.join('" and "')}" was closed with no answer, and comes again within a minute.`;
  return [pause, `The tool ${SIGNAL_TOOL} takes an answer now.`];
}

/** A task must begin as `working`, even if the call was a repeat and its operation has ended. */
export function newTask(call: Call, record: OperationRecord): object {
  const pollInterval = call.era === 'legacy' ? 'pollInterval' : 'pollIntervalMs';
  return { ...viewTask(call, record), status: 'working', [pollInterval]: SOONEST_POLL_MS };
}

/** One line for a person or a model. It has the id, which a client that gives up on its call has no other way to learn. */
export function describeState(operation: Operation, awaited: string[] = []): string {
  const { id, status, error, progress, waitsFor, ahead } = operation;
  const subject = `Operation ${id}`;
  if (status === 'failed') return `${subject} failed (${error?.code}): ${error?.message}`;
  if (hasEnded(status)) return `${subject} ${status === 'canceled' ? 'was canceled' : status}.`;
  if (awaited.length > 0) return `${subject} waits for the signal "${awaited.join('" and "')}".`;
  const state = waitsFor ? `waits for ${WAITS[waitsFor]}` : `is ${status}${ahead ? `, behind about ${ahead}` : ''}`;
  if (!progress) return `${subject} ${state}.`;
  const { done, total, message } = progress;
  return `${subject} ${state}: ${done}${total === undefined ? ' done' : ` of ${total}`}${message ? `, ${message}` : ''}.`;
}
