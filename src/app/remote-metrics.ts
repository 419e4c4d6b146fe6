/** `--metrics-port` for a remote worker, which has none of a gateway's parts. */
import { createServer } from 'node:http';
import { Reply } from '../api/http/reply.js';
import { pathOf } from '../api/http/transport.js';
import { RaincheckError } from '../protocol/errors.js';
import { type Address, bind } from './bind.js';
import { accessFor } from './listen.js';
import type { RemoteWorker } from './remote-worker.js';

export function serveMetrics(worker: RemoteWorker, settings: Address & { noAuth: boolean }): Promise<string> {
  const access = accessFor(settings);
  const { registry } = worker.metrics;
  const answer = async (reply: Reply): Promise<void> => {
    const { request } = reply;
    access.checkHostAndOrigin(request.headers);
    switch (pathOf(request)) {
      case '/healthz':
        return reply.sendJson('{"status":"ok"}');
      case '/readyz':
        if (worker.isReady) return reply.sendJson('{"status":"ready"}');
        throw new RaincheckError('unavailable', 'This worker is shutting down, or cannot reach its gateway.');
      case '/metrics':
        if ((await access.identify(request)).admin)
          return reply.sendText(await registry.metrics(), registry.contentType);
        throw new RaincheckError('forbidden', 'Only an admin may read metrics. Send the admin key.');
      default:
        throw new RaincheckError('not_found', 'A worker serves only /metrics, /healthz and /readyz.');
    }
  };
  const server = createServer((request, response) => {
    const reply = new Reply(request, response);
    answer(reply).catch((error: unknown) =>
      error instanceof RaincheckError ? reply.sendRefusal(error) : response.destroy(),
    );
  });
  return bind(server, settings, '--metrics-port');
}
