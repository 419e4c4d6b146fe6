/** Prometheus's page. */
import { Gauge, Registry } from 'prom-client';
import type { Overview } from '../../monitoring/overview.js';
import type { TaskStats } from '../../protocol/stats.js';
import { admitted, type Route } from '../http/exchange.js';

const OF_TASK: Record<string, [help: string, read: (task: TaskStats) => number]> = {
  queue_depth: ['Queued operations, whatever they wait for.', ({ queued }) => queued],
  queue_ready: ['Queued operations that wait for nothing but a worker.', ({ ready }) => ready],
  oldest_age_seconds: ['How long the next in line has waited.', ({ oldestWaitMs = 0 }) => oldestWaitMs / 1000],
  running: ['Operations that are running.', ({ running }) => running],
  dead_letters: ['Failed operations that are kept.', ({ failed }) => failed],
  workers: ['Live processes that take the task.', ({ workers }) => workers],
  paused: ['1 if the task is paused.', ({ paused }) => Number(paused)],
};

/** `withStore` adds the figures of the whole deployment to those of this process. */
export function metricsRoute(withStore: boolean): Route {
  return admitted(async ({ gateway, reply }, session) => {
    session.requireAdmin('read metrics');
    const own = await session.operations.backend.metrics.registry.metrics();
    reply.sendText(
      withStore ? `${own}\n${await storeMetrics(gateway.overview)}` : own,
      Registry.PROMETHEUS_CONTENT_TYPE,
    );
  });
}

/** In an outage these are left out, so that the scrape still succeeds. */
async function storeMetrics(overview: Overview): Promise<string> {
  const registry = new Registry();
  const stats = await overview.stats().catch(() => undefined);
  new Gauge({ name: 'raincheck_store_up', help: '1 if the store answered.', registers: [registry] }).set(stats ? 1 : 0);
  for (const [name, [help, read]] of Object.entries(OF_TASK)) {
    const gauge = new Gauge({ name: `raincheck_${name}`, help, labelNames: ['task'], registers: [registry] });
    for (const each of stats?.tasks ?? []) gauge.set({ task: each.task }, read(each));
  }
  return registry.metrics();
}
