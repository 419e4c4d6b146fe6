/** Every HTTP route as one `node:http` handler. A framework's request and reply would cost a third of each submit. */
import createRouter, { type HTTPMethod } from 'find-my-way';
import { RaincheckError } from '../../protocol/errors.js';
import { quote } from '../../protocol/suggest.js';
import type { Gateway } from '../gateway.js';
import { ANONYMOUS, Room } from '../quotas.js';
import { answerCors } from './cors.js';
import { Exchange, type Match, type Mounting, type Route, type Routes } from './exchange.js';
import type { Invitation } from './expect-continue.js';
import { Reply } from './reply.js';
import { type HttpRequest, type HttpResponse, pathOf } from './transport.js';
import { Upload } from './upload.js';

const ANY: HTTPMethod[] = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'];
const METHODS: Record<string, HTTPMethod[]> = { GET: ['GET', 'HEAD'], ANY };

/** A server that is only busy must not be taken for dead, or go unwatched. */
const NEVER_SHED = new Set(['/healthz', '/metrics']);

const AT_ROOT: Mounting = { prefix: '' };

/** `request.url` is what follows the prefix that the API is mounted under. */
export type HttpHandler = (
  request: HttpRequest,
  response: HttpResponse,
  mounting?: Mounting,
  invitation?: Invitation,
) => Promise<void>;

export function createHttpHandler(gateway: Gateway, routes: Routes): HttpHandler {
  const router = createRouter({ maxParamLength: 16_384, ignoreTrailingSlash: true });
  for (const [signature, route] of Object.entries(routes)) {
    const [method, path] = signature.split(' ') as [HTTPMethod, string];
    router.on(METHODS[method] ?? method, path, () => undefined, route);
  }

  const methodsAt = (url: string): string[] => ANY.filter((method) => router.find(method, url));

  return async (request, response, mounting = AT_ROOT, invitation = undefined) => {
    const { method = 'GET', url = '/' } = request;
    const { requests, bodies, answers } = gateway.quotas;
    const reply = new Reply(request, response, new Room(answers), invitation);
    const upload = new Upload(request, new Room(bodies), invitation);
    const isPipelined = response.socket === null;
    const isExempt = !isPipelined && NEVER_SHED.has(pathOf(request));
    const place = new Room(requests, isPipelined ? ANONYMOUS : undefined);
    const isShed = !isExempt && !place.canGrowTo(1);
    if (!isShed && !isExempt) place.resize(1);
    try {
      if (!isShed && isPipelined && !(await getsItsTurn(request, response))) return;
      gateway.access.refuseForeign(request.headers);
      if (answerCors(gateway.access, reply)) return;
      if (isShed) place.growTo(1);
      // What follows /async is the upstream's to read. The router would refuse an escape that is not UTF-8.
      const routed = url.startsWith('/async/') ? '/async' : url;
      const match = router.find(method as HTTPMethod, routed);
      if (!match) throw unrouted(reply, methodsAt(routed));
      await (match.store as Route)(new Exchange(gateway, match as Match, reply, upload, place, mounting));
    } catch (error) {
      const refusal = gateway.explain(error);
      if (response.headersSent) response.destroy();
      else reply.sendRefusal(refusal);
    } finally {
      place.release();
      upload.room.release();
    }
  };
}

/**
 * A pipelined request waits for those before it. Until then Node does not tell its response of a hang-up, so an event
 * stream or a download that had begun would never be let go.
 */
function getsItsTurn(request: HttpRequest, response: HttpResponse): Promise<boolean> {
  return new Promise((resolve) => {
    // An application's parser has read it to its end, so there is no close left to hear.
    if (request.destroyed) resolve(true);
    response.once('socket', () => resolve(true));
    request.once('close', () => resolve(request.readableEnded));
  });
}

/** For a request that has no route. `allowed` are the methods that its path has. */
function unrouted({ request, headers }: Reply, allowed: string[]): RaincheckError {
  const path = quote(pathOf(request));
  if (allowed.length > 0) {
    headers.allow = allowed.join(', ');
    return new RaincheckError('method_not_allowed', `${path} does not take ${request.method}. Use ${headers.allow}.`);
  }
  const fix = 'Submit with POST /v1/tasks/{task}, then GET /v1/operations/{id} and /v1/operations/{id}/result.';
  return new RaincheckError('not_found', `There is nothing at ${request.method} ${path}. ${fix}`);
}
