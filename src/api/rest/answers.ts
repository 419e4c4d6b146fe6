/** How REST answers with an operation, or with its result. */
import type { Accepted, Fetched, OperationRecord, Result } from '../../operations/operations.js';
import { operationJson, viewError } from '../../operations/read/view.js';
import { RaincheckError } from '../../protocol/errors.js';
import type { Json } from '../../protocol/json.js';
import { isUpstreamTask } from '../../protocol/upstream.js';
import { hasEnded } from '../../protocol/wire.js';
import type { Exchange } from '../http/exchange.js';
import { toProblem } from '../http/problem.js';
import type { Reply } from '../http/reply.js';
import { submitOptions } from '../http/request.js';
import type { Session } from '../session.js';
import { sendUpstreamAnswer } from '../upstream/answer.js';

/**
 * Submits with the request's headers as options, and answers with the operation or, after a wait, its outcome.
 * `readInput` is a function so that nothing refers to the input during the wait.
 */
export async function answerSubmit(
  exchange: Exchange,
  session: Session,
  task: string,
  readInput: () => Promise<Json>,
  { internal = false } = {},
): Promise<void> {
  const { reply } = exchange;
  const accepted = await submit(exchange, session, task, readInput, internal);
  exchange.upload.room.release();
  const hold = exchange.hold();
  if (!hold) return sendAccepted(reply, session, accepted.operation);
  locate(reply, session, accepted.operation.id);
  const fetched = await session.operations.outcomeOf(session, accepted, hold);
  // The submit stands, so with no room for its result the caller is told where to fetch it.
  if (!reply.hasRoomFor(fetched.result?.length ?? 0)) return sendAccepted(reply, session, accepted.operation);
  await sendFetched(reply, session, fetched);
}

async function submit(
  exchange: Exchange,
  session: Session,
  task: string,
  readInput: () => Promise<Json>,
  internal: boolean,
): Promise<Accepted> {
  // These come first, so that a caller who waits to be asked for the body is refused without sending it.
  const options = submitOptions(exchange.request.headers);
  session.countSubmit();
  if (exchange.upload.invitation) await session.operations.submitter.checkUnread(session, task, options, internal);
  let input: Json;
  try {
    input = await readInput();
  } catch (error) {
    if (!(error instanceof RaincheckError) || error.code !== 'too_large') throw error;
    return session.operations.submitter.refuseUnread(session, task, options, error);
  }
  return session.operations.submitter.submit(session, task, input, options);
}

/** Says where the operation and its result are. */
function locate(reply: Reply, session: Session, id: string): void {
  const url = session.statusUrl(id);
  reply.headers['operation-location'] = url;
  reply.headers.location = `${url}/result`;
}

export function sendOperation(reply: Reply, session: Session, record: OperationRecord): void {
  if (!hasEnded(record.status)) reply.headers['retry-after'] = session.operations.retryAfter(record);
  reply.about(record.id).sendJson(operationJson(session.view(record), record, session));
}

/** A 202 never shows an ended status: the Azure pollers would take its body for the result. */
function sendAccepted(reply: Reply, session: Session, record: OperationRecord): void {
  reply.status = 202;
  locate(reply, session, record.id);
  if (!hasEnded(record.status)) {
    sendOperation(reply, session, record);
    return;
  }
  reply.headers['retry-after'] = 0;
  const asRunning = {
    ...record,
    status: 'running' as const,
    finishedAt: undefined,
    keptUntil: undefined,
    error: undefined,
  };
  reply.about(record.id).sendJson(JSON.stringify(session.view(asRunning)));
}

/** `asJson` asks for an upstream's answer as it is stored, which is how the other protocols give it. */
export async function sendFetched(reply: Reply, session: Session, fetched: Fetched, asJson = false): Promise<void> {
  reply.about(fetched.id);
  if (fetched.result !== undefined) {
    noteDelivery(reply, session, fetched);
    if (isUpstreamTask(fetched.task) && !asJson) await sendUpstreamAnswer(reply, session, fetched);
    else reply.sendJson(fetched.result);
  } else if (fetched.error === undefined) {
    sendAccepted(reply, session, fetched);
  } else {
    const error = viewError(fetched.error, session);
    const fix = `To run it again, POST to ${session.statusUrl(fetched.id)}/retry.`;
    reply.sendProblem(toProblem('operation_failed', `The operation has no result: ${error?.message} ${fix}`, error));
  }
}

function noteDelivery(reply: Reply, { operations }: Session, result: Result): void {
  reply.onceSent(() => operations.delivered(result));
}
