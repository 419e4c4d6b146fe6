/** The routes behind the dashboard, `raincheck stats` and Prometheus. */

import type { Monitoring } from '../../monitoring/monitoring.js';
import { PROMETHEUS_TYPE } from '../../monitoring/prometheus.js';
import type { Pause } from '../../protocol/stats.js';
import { admitted, type Exchange, type Route, type Routes } from '../http/exchange.js';
import { queryOf } from '../http/query.js';
import { wholeNumber } from '../http/request.js';

const READ = "read the deployment's figures";

export const ADMIN_ROUTES: Routes = {
  'GET /v1/stats': forAdmins(READ, (monitoring) => monitoring.stats()),
  'GET /v1/stats/trouble': forAdmins(READ, (monitoring) => monitoring.trouble()),
  'GET /v1/stats/history': forAdmins(READ, (monitoring, { query }) =>
    monitoring.history(wholeNumber(queryOf(query, ['minutes']).minutes, 'minutes')),
  ),
  'POST /v1/tasks/:task/pause': pausing(true),
  'POST /v1/tasks/:task/resume': pausing(false),
};

/** `withStore` adds the figures of the whole deployment to those of this process. */
export function metricsRoute(withStore: boolean): Route {
  return admitted(async ({ gateway, reply }, session) => {
    session.requireAdmin('read metrics');
    reply.sendText(await gateway.monitoring.metrics(withStore), PROMETHEUS_TYPE);
  });
}

function pausing(paused: boolean): Route {
  return forAdmins('pause or resume a task', async (monitoring, exchange): Promise<Pause> => {
    const task = exchange.param('task');
    await monitoring.pause(task, paused);
    return { task, paused };
  });
}

function forAdmins(what: string, answer: (monitoring: Monitoring, exchange: Exchange) => Promise<object>): Route {
  return admitted(async (exchange, session) => {
    session.requireAdmin(what);
    exchange.reply.sendJson(JSON.stringify(await answer(exchange.gateway.monitoring, exchange)));
  });
}
