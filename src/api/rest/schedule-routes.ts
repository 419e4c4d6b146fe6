import type { Caller } from '../../operations/caller.js';
import { MAX_SCHEDULE_BYTES } from '../../operations/schedules.js';
import { authenticated, type Exchange, type Routes } from '../http/exchange.js';
import { queryOf, strictQueryOf } from '../http/query.js';
import { wholeNumber } from '../http/request.js';
import type { Session } from '../session.js';

export const SCHEDULE_ROUTES: Routes = {
  'PUT /v1/schedules/:name': authenticated(async (exchange, session) => {
    const owner = ownerOf(exchange, session);
    session.countSubmit();
    const request = await exchange.body(MAX_SCHEDULE_BYTES);
    exchange.reply.sendJson(
      JSON.stringify(await session.operations.schedules.put(owner, exchange.param('name'), request)),
    );
  }),

  'GET /v1/schedules/:name': authenticated(async (exchange, session) => {
    const schedule = await session.operations.schedules.get(ownerOf(exchange, session), exchange.param('name'));
    exchange.reply.sendJson(JSON.stringify(schedule));
  }),

  'DELETE /v1/schedules/:name': authenticated(async (exchange, session) => {
    await session.operations.schedules.delete(ownerOf(exchange, session), exchange.param('name'));
    exchange.reply.sendEmpty(204);
  }),

  'GET /v1/schedules': authenticated(async ({ query, reply }, session) => {
    const { tenant, cursor, limit } = queryOf(query, ['tenant', 'cursor', 'limit']);
    const page = { cursor, limit: wholeNumber(limit, 'limit') };
    reply.sendJson(JSON.stringify(await session.operations.schedules.list(session.actingAs(tenant), page)));
  }),
};

/** Strict, because a mistyped `tenant` would change the admin's own schedule. */
function ownerOf({ query }: Exchange, session: Session): Caller {
  return session.actingAs(strictQueryOf(query, ['tenant']).tenant);
}
