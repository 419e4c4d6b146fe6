/** How REST answers with an operation, or with its result. */
import { type Accepted, awaitsDelivery, type Fetched, type OperationRecord } from '../../operations/operations.js';
import { operationJson, viewError } from '../../operations/read/view.js';
import type { SubmitOptions } from '../../operations/submit/submission.js';
import { RaincheckError } from '../../protocol/errors.js';
import type { Json } from '../../protocol/json.js';
import { isUpstreamTask } from '../../protocol/upstream.js';
import { hasEnded, type Operation } from '../../protocol/wire.js';
import type { Exchange } from '../http/exchange.js';
import { toProblem } from '../http/problem.js';
import type { Reply } from '../http/reply.js';
import { preferredWait, submitOptions } from '../http/request.js';
import type { Session } from '../session.js';
import { sendUpstreamAnswer } from '../upstream/answer.js';

const NOT_ENDED = { status: 'running', finishedAt: undefined, keptUntil: undefined, error: undefined } as const;

/** Submits with the request's headers as options, and answers with the operation or, after a wait, its outcome. */
export async function answerSubmit(
  exchange: Exchange,
  session: Session,
  submit: (options: SubmitOptions) => Promise<Accepted>,
): Promise<void> {
  const { reply } = exchange;
  // These checks come before the body is read, so a client that sent `Expect: 100-continue` need not send it.
  const options = submitOptions(exchange.request.headers);
  session.countSubmit();
  session.waitsForOutcome = preferredWait(exchange.request.headers.prefer) > 0;
  const accepted = await submit(options);
  exchange.upload.reservation.release();
  const deadline = exchange.deadline();
  const reused = reuseOf(session, accepted);
  if (!deadline) return sendAccepted(reply, session, accepted.operation, reused);
  setLocationHeaders(reply, session, accepted.operation.id);
  const fetched = await session.operations.outcomeOf(session, accepted, deadline);
  // The submit is already stored, so if the quota has no room for the result, answer 202 rather than 503.
  if (!reply.hasRoomFor(fetched.result?.length ?? 0)) return sendAccepted(reply, session, accepted.operation, reused);
  if (fetched.result === undefined && fetched.error === undefined) return sendAccepted(reply, session, fetched, reused);
  await sendFetched(reply, session, fetched);
}

/** Without an `identity`, only a repeat finds an operation, and a repeat is answered as the first request was. */
function reuseOf(session: Session, { kind, operation }: Accepted): Operation['reused'] {
  if (kind === 'created') return undefined;
  const task = session.operations.catalog.tasks.find(({ name }) => name === operation.task);
  if (!task?.options.identity) return undefined;
  return kind === 'reopened' ? 'reopened' : 'shared';
}

/** The input is read through a callback so that it can be garbage-collected during a wait. */
export async function submitInput(
  exchange: Exchange,
  session: Session,
  task: string,
  options: SubmitOptions,
  readInput: () => Promise<Json>,
  { builtIn = false } = {},
): Promise<Accepted> {
  const { catalog, submitter } = session.operations;
  if (exchange.upload.expectContinue) await submitter.checkUnread(session, task, options, builtIn);
  let input: Json;
  try {
    input = await readInput();
  } catch (error) {
    if (!(error instanceof RaincheckError) || !['too_large', 'unsupported_type'].includes(error.code)) throw error;
    try {
      catalog.findFor(session, task, builtIn);
    } catch (unknownTask) {
      // A misspelled task has no uploads, so its body only seems too large or of the wrong type.
      return submitter.refuseUnread(session, task, options, unknownTask);
    }
    if (error.code !== 'too_large') throw error;
    return submitter.refuseUnread(session, task, options, error);
  }
  return submitter.submit(session, task, input, options);
}

function setLocationHeaders(reply: Reply, session: Session, id: string): void {
  const url = session.statusUrl(id);
  reply.headers['operation-location'] = url;
  reply.headers.location = `${url}/result`;
}

export function sendOperation(
  reply: Reply,
  session: Session,
  record: OperationRecord,
  reused?: Operation['reused'],
): void {
  if (!hasEnded(record.status)) reply.headers['retry-after'] = session.operations.retryAfter(record);
  reply.setOperationId(record.id).sendJson(operationJson(viewOf(session, record, reused), record, session));
}

function viewOf(session: Session, record: OperationRecord, reused: Operation['reused']): Operation {
  return reused ? { ...session.view(record), reused } : session.view(record);
}

/** A 202 never shows an ended status, because Azure's pollers would treat its body as the result. */
function sendAccepted(reply: Reply, session: Session, record: OperationRecord, reused?: Operation['reused']): void {
  reply.status = 202;
  setLocationHeaders(reply, session, record.id);
  if (!hasEnded(record.status)) {
    sendOperation(reply, session, record, reused);
    return;
  }
  reply.headers['retry-after'] = 0;
  const asRunning = { ...record, ...NOT_ENDED };
  reply.setOperationId(record.id).sendJson(JSON.stringify(viewOf(session, asRunning, reused)));
}

/** With `asJson`, an upstream's response is sent as its stored JSON, as the other protocols send it. */
export async function sendFetched(reply: Reply, session: Session, fetched: Fetched, asJson = false): Promise<void> {
  reply.setOperationId(fetched.id);
  if (fetched.result !== undefined) {
    if (awaitsDelivery(fetched)) reply.onceSent(() => session.operations.delivered(fetched));
    if (isUpstreamTask(fetched.task) && !asJson) await sendUpstreamAnswer(reply, session, fetched);
    else reply.sendJson(fetched.result);
  } else if (fetched.error === undefined) {
    sendAccepted(reply, session, fetched);
  } else {
    const error = viewError(fetched.error, session);
    const cause = `The operation has no result: ${error?.message.trimEnd()}`.replace(/(?<![.!?])$/, '.');
    const fix = `If the cause has passed, POST to ${session.statusUrl(fetched.id)}/retry to run it again.`;
    reply.sendProblem(toProblem('operation_failed', `${cause} ${fix}`, error));
  }
}
