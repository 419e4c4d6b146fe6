/** Serves all routes from one `node:http` handler. A web framework would take a third of each submit's time. */
import createRouter, { type HTTPMethod } from 'find-my-way';
import { RaincheckError } from '../../protocol/errors.js';
import { quote } from '../../protocol/suggest.js';
import { WORK_FILE_PATH, WORK_PATH } from '../../protocol/work.js';
import type { Gateway } from '../gateway.js';
import { ANONYMOUS, Reservation } from '../quotas.js';
import { answerCors } from './cors.js';
import { Exchange, type Match, type Mounting, type Route, type Routes } from './exchange.js';
import type { ExpectContinue } from './expect-continue.js';
import { Reply } from './reply.js';
import { type HttpRequest, type HttpResponse, pathOf } from './transport.js';
import { Upload } from './upload.js';

const ANY: HTTPMethod[] = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'];
const METHODS: Record<string, HTTPMethod[]> = { GET: ['GET', 'HEAD'], ANY };

/** Exempt from `--max-requests`, so that a busy server is not reported dead and can still be monitored. */
const NEVER_SHED = new Set(['/healthz', '/metrics']);

const AT_ROOT: Mounting = { prefix: '' };

/** `request.url` is what follows the prefix that the API is mounted under. */
export type HttpHandler = (
  request: HttpRequest,
  response: HttpResponse,
  mounting?: Mounting,
  expectContinue?: ExpectContinue,
) => Promise<void>;

export function createHttpHandler(gateway: Gateway, routes: Routes): HttpHandler {
  const router = createRouter({ maxParamLength: 16_384, ignoreTrailingSlash: true });
  for (const [signature, route] of Object.entries(routes)) {
    const [method, path] = signature.split(' ') as [HTTPMethod, string];
    router.on(METHODS[method] ?? method, path, () => undefined, route);
  }

  const methodsAt = (url: string): string[] => ANY.filter((method) => router.find(method, url));

  return async (request, response, mounting = AT_ROOT, expectContinue = undefined) => {
    const { method = 'GET', url = '/' } = request;
    const { requests, bodies, answers } = gateway.quotas;
    const reply = new Reply(request, response, new Reservation(answers), expectContinue);
    const upload = new Upload(request, new Reservation(bodies), expectContinue);
    const isPipelined = response.socket === null;
    const path = pathOf(request);
    // Callers must not be able to crowd out a renewal.
    const isWorkers = (path === WORK_PATH || path === WORK_FILE_PATH) && gateway.access.admitsWorker(request.headers);
    const isExempt = !isPipelined && (isWorkers || NEVER_SHED.has(path));
    const slot = new Reservation(requests, isPipelined ? ANONYMOUS : undefined);
    const isShed = !isExempt && !slot.canGrowTo(1);
    if (!isShed && !isExempt) slot.resize(1);
    try {
      if (!isShed && isPipelined && !(await waitForTurn(request, response))) return;
      gateway.access.checkHostAndOrigin(request.headers);
      if (answerCors(gateway.access, reply)) return;
      // This throws the 503. It comes after the CORS headers, so that a page can read it.
      if (isShed) slot.growTo(1);
      // The path after /async belongs to the upstream, and may have non-UTF-8 escapes, which the router refuses.
      const routed = url.startsWith('/async/') ? '/async' : url;
      const match = router.find(method as HTTPMethod, routed);
      if (!match) throw noRouteError(reply, methodsAt(routed));
      await (match.store as Route)(new Exchange(gateway, match as Match, reply, upload, slot, mounting));
    } catch (error) {
      const refusal = gateway.toPublicError(error);
      if (response.headersSent) response.destroy();
      else reply.sendRefusal(refusal);
    } finally {
      slot.release();
      upload.reservation.release();
    }
  };
}

/**
 * Resolves to true once the requests pipelined before this one are answered, or to false if the client hangs up first.
 * Node reports no hang-up on a waiting response, so an event stream or download started on one would leak.
 */
function waitForTurn(request: HttpRequest, response: HttpResponse): Promise<boolean> {
  return new Promise((resolve) => {
    // The application's body parser has consumed the request, so its 'close' event has already fired.
    if (request.destroyed) resolve(true);
    response.once('socket', () => resolve(true));
    request.once('close', () => resolve(request.readableEnded));
  });
}

/** `allowed` lists the methods that have a route at this path. */
function noRouteError({ request, headers }: Reply, allowed: string[]): RaincheckError {
  const path = quote(pathOf(request));
  if (allowed.length > 0) {
    headers.allow = allowed.join(', ');
    return new RaincheckError('method_not_allowed', `${path} does not take ${request.method}. Use ${headers.allow}.`);
  }
  const fix = 'Submit with POST /v1/tasks/{task}, then GET /v1/operations/{id} and /v1/operations/{id}/result.';
  return new RaincheckError('not_found', `There is nothing at ${request.method} ${path}. ${fix}`);
}
