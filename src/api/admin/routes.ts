/** The routes behind the dashboard and `raincheck stats`. */
import type { Overview } from '../../monitoring/overview.js';
import type { Pause } from '../../protocol/stats.js';
import { admitted, type Exchange, type Route, type Routes } from '../http/exchange.js';
import { queryOf } from '../http/query.js';
import { wholeNumber } from '../http/request.js';

const READ = "read the deployment's figures";

export const ADMIN_ROUTES: Routes = {
  'GET /v1/stats': forAdmins(READ, (overview) => overview.stats()),
  'GET /v1/stats/trouble': forAdmins(READ, (overview) => overview.trouble()),
  'GET /v1/stats/history': forAdmins(READ, (overview, { query }) =>
    overview.history(wholeNumber(queryOf(query, ['minutes']).minutes, 'minutes')),
  ),
  'POST /v1/tasks/:task/pause': pausing(true),
  'POST /v1/tasks/:task/resume': pausing(false),
};

function pausing(paused: boolean): Route {
  return forAdmins('pause or resume a task', async (overview, exchange): Promise<Pause> => {
    const task = exchange.param('task');
    await overview.pause(task, paused);
    return { task, paused };
  });
}

function forAdmins(what: string, answer: (overview: Overview, exchange: Exchange) => Promise<object>): Route {
  return admitted(async (exchange, session) => {
    session.requireAdmin(what);
    exchange.reply.sendJson(JSON.stringify(await answer(exchange.gateway.overview, exchange)));
  });
}
