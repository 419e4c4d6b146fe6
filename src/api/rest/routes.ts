import { outcomeJson, viewAttempt } from '../../operations/read/view.js';
import type { OperationList } from '../../protocol/wire.js';
import { lastEventId, sendEvents, wantsEvents } from '../events/event-stream.js';
import { operationEvents, streamEvents } from '../events/sources.js';
import { admitted, type Route, type Routes } from '../http/exchange.js';
import { queryOf, refuseQuery, strictQueryOf } from '../http/query.js';
import { wholeNumber } from '../http/request.js';
import { SMALL_BYTES } from '../quotas.js';
import { answerSubmit, sendFetched, sendOperation } from './answers.js';
import { sendFile } from './download.js';

export const REST_ROUTES: Routes = {
  'POST /v1/tasks/:task': admitted(async (exchange, session) => {
    const task = exchange.param('task');
    const { headers } = exchange.request;
    // Before the body is read, unless this may be a repeat for a task that has since been removed.
    if (!headers['idempotency-key'] && !headers['raincheck-sender']) session.operations.catalog.find(task);
    await answerSubmit(exchange, session, task, () => exchange.body());
  }),

  'GET /v1/operations/:id': admitted(async (exchange, session) => {
    const id = exchange.operationId();
    session.countPoll(id);
    const input = exchange.query.include === 'input';
    sendOperation(exchange.reply, session, await session.operations.get(session, id, exchange.hold(), { input }));
  }),

  'GET /v1/operations/:id/result': admitted(async (exchange, session) => {
    const id = exchange.operationId();
    session.countPoll(id);
    const fetched = await session.operations.fetch(session, id, exchange.hold());
    await sendFetched(exchange.reply, session, fetched, exchange.query.as === 'json');
  }),

  'GET /v1/operations/:id/events': admitted(async (exchange, session) => {
    const id = exchange.operationId();
    session.countPoll(id);
    await sendEvents(exchange, (signal) => operationEvents(session, id, lastEventId(exchange), signal));
  }),

  'GET /v1/operations/:id/attempts': admitted(async (exchange, session) => {
    const id = exchange.operationId();
    session.countPoll(id);
    const attempts = (await session.operations.attempts(session, id)).map((record) => viewAttempt(record, session));
    exchange.reply.sendJson(JSON.stringify({ attempts }));
  }),

  'POST /v1/operations/:id/cancel': admitted(async (exchange, session) => {
    sendOperation(exchange.reply, session, await session.operations.cancel(session, exchange.operationId()));
  }),

  'POST /v1/operations/:id/retry': admitted(async (exchange, session) => {
    sendOperation(exchange.reply, session, await session.operations.retry(session, exchange.operationId()));
  }),

  'DELETE /v1/operations/:id': admitted(async (exchange, session) => {
    const id = exchange.operationId();
    await session.operations.delete(session, id, strictQueryOf(exchange.query, ['status', 'finishedAt']));
    exchange.reply.sendEmpty(204);
  }),

  'GET /v1/operations': admitted(async (exchange, session) => {
    const query = queryOf(exchange.query, ['task', 'status', 'code', 'limit', 'cursor']);
    const filter = { ...query, limit: wholeNumber(query.limit, 'limit') };
    const page = await session.operations.list(session, filter);
    const list: OperationList = {
      operations: page.operations.map((record) => session.view(record)),
      next: page.next ?? null,
    };
    exchange.reply.sendJson(JSON.stringify(list));
  }),

  'POST /v1/dead-letters/retry': deadLetters('retry'),
  'POST /v1/dead-letters/purge': deadLetters('purge'),

  'GET /v1/streams/:stream/*': admitted(async (exchange, session) => {
    const { after, limit } = queryOf(exchange.query, ['after', 'limit']);
    const read = {
      stream: exchange.param('stream'),
      key: exchange.param('*'),
      after: wholeNumber(after, 'after'),
      limit: wholeNumber(limit, 'limit'),
    };
    if (wantsEvents(exchange)) {
      read.after = wholeNumber(lastEventId(exchange), 'Last-Event-ID') ?? read.after;
      return sendEvents(exchange, (signal) => streamEvents(session, read, signal));
    }
    const { entries, next, skipped } = await session.operations.outcomes(session, read, exchange.hold());
    const outcomes = entries.map((entry) => outcomeJson(entry, session));
    const gaps = skipped.length > 0 ? `,"skipped":${JSON.stringify(skipped)}` : '';
    exchange.reply.sendJson(`{"outcomes":[${outcomes.join(',')}],"next":${next}${gaps}}`);
  }),

  'GET /v1/webhook-secret': admitted(async ({ reply }, session) => {
    reply.sendJson(JSON.stringify({ secret: session.operations.callbacks.secretOf(session.tenant) }));
  }),

  'GET /v1/files/:id/:token/:name': sendFile,
};

function deadLetters(how: 'retry' | 'purge'): Route {
  return admitted(async (exchange, session) => {
    refuseQuery(exchange.query);
    const count = await session.operations.clearDeadLetters(session, how, (await exchange.body(SMALL_BYTES)).value);
    exchange.reply.sendJson(JSON.stringify({ count }));
  });
}
