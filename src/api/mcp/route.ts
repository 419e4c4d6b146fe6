/** MCP over Streamable HTTP. There are no sessions, so any gateway serves any request. */
import { LARGE_BYTES } from '../../operations/submit/checkers/job.js';
import { HTTP_STATUS, invalid, RaincheckError } from '../../protocol/errors.js';
import { ENVELOPE_BYTES } from '../../protocol/json.js';
import { quote } from '../../protocol/suggest.js';
import { type ServerEvent, sendEvents, wantsEvents } from '../events/event-stream.js';
import { authenticated, type Exchange } from '../http/exchange.js';
import { findSubmitHeader, requirePlainJson } from '../http/request.js';
import { SMALL_BYTES } from '../quotas.js';
import { isFault } from '../rpc/fault.js';
import type { Session } from '../session.js';
import { type Channel, OPEN_STREAM } from './call.js';
import { type Answer, answerRequest } from './dispatch.js';
import { takeResponse } from './form-requests.js';
import { type Message, READ_MESSAGE } from './read.js';
import { writeError } from './write.js';

export async function answerMcp(exchange: Exchange): Promise<void> {
  // Other routes leave a foreign page to CORS where keys are set. MCP requires that it be refused.
  exchange.gateway.access.checkOrigin(exchange.request.headers);
  return answerCaller(exchange);
}

const answerCaller = authenticated(async (exchange, session) => {
  const { reply } = exchange;
  try {
    const message = await readMessage(exchange, session);
    const channel = channelOf(exchange, session);
    if (message.method !== undefined && message.id !== undefined) return await respond(exchange, channel, message);
    if (message.method === undefined) await takeResponse(channel, message);
    // No notification needs an action. To stop a wait, which another gateway may hold, a client hangs up.
    reply.sendEmpty(202);
  } catch (error) {
    // Anything but a malformed message is refused as on every route.
    if (!(error instanceof RaincheckError) || !isFault(error)) throw error;
    reply.status = HTTP_STATUS[error.code];
    reply.sendJson(writeError(undefined, error));
  }
});

async function readMessage({ request, gateway, upload }: Exchange, { tenant }: Session): Promise<Message> {
  requirePlainJson(request.headers);
  const option = findSubmitHeader(request.headers);
  if (option) {
    const fix = 'Remove it. An idempotency key goes in a call\'s _meta, as "raincheck/idempotencyKey".';
    throw invalid(`Over MCP, ${quote(option)} is not a header. ${fix}`);
  }
  const body = await upload.read(gateway.options.maxBodyBytes + ENVELOPE_BYTES);
  const message = await gateway.operations.checkers.read(tenant, READ_MESSAGE, { body });
  // A substring keeps its whole source in memory. Copy the parts out, unless a checker process already has.
  return body.length > SMALL_BYTES && body.length <= LARGE_BYTES ? structuredClone(message) : message;
}

function channelOf(exchange: Exchange, session: Session): Channel {
  const { reply, request, upload } = exchange;
  const hungUp = new AbortController();
  exchange.onHangUp(() => hungUp.abort());
  return {
    session,
    headers: request.headers,
    abandoned: hungUp.signal,
    onOperation: (id) => reply.setOperationId(id),
    onInputStored: () => upload.reservation.release(),
    reserve(bytes) {
      if (bytes <= SMALL_BYTES) return;
      reply.reservation?.growTo(bytes);
      exchange.onHangUp(() => reply.reservation?.release());
    },
  };
}

/** Answers with plain JSON, unless there is something to send before the answer and the client takes events. */
async function respond(exchange: Exchange, channel: Channel, message: Message): Promise<void> {
  const { reply, gateway } = exchange;
  const messages = answerRequest(channel, message);
  const textOf = ({ text, fetched }: Answer): string => {
    if (fetched && !channel.abandoned.aborted) reply.onceSent(() => gateway.operations.delivered(fetched));
    return text;
  };
  let next = await messages.next();
  while (!next.done && !wantsEvents(exchange)) next = await messages.next();
  if (next.done) {
    reply.status = next.value.status;
    return reply.sendJson(textOf(next.value));
  }
  await sendEvents(exchange, async function* (): AsyncGenerator<ServerEvent | ServerEvent[]> {
    for (; !next.done; next = await messages.next()) yield next.value === OPEN_STREAM ? [] : { data: next.value };
    yield { data: textOf(next.value) };
  });
  // After a hang-up, this lets the wait see that it is over, and clean up.
  while (!next.done) next = await messages.next();
}
