/** The API inside someone else's HTTP server. */

import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import type { Credentials } from '../api/access.js';
import type { HttpHandler } from '../api/http/handler.js';
import { toProblem } from '../api/http/problem.js';
import { Reply } from '../api/http/reply.js';
import { type HttpRequest, type HttpResponse, pathOf } from '../api/http/transport.js';
import { messageOf, SetupError } from '../protocol/errors.js';
import type { Lazy } from '../protocol/lazy.js';
import { quote } from '../protocol/suggest.js';

/** For `node:http`, Express and their like. */
export type RequestHandler = (request: IncomingMessage, response: ServerResponse, next?: () => void) => Promise<void>;

/** For Hono, Next.js and their like. */
export type FetchHandler = (request: Request) => Promise<Response>;

/** The part of Fastify's interface that the plugin uses, so that Fastify's types need not be installed. */
interface Fastify {
  prefix: string;
  removeAllContentTypeParsers(): void;
  addContentTypeParser(
    type: string,
    parse: (request: unknown, body: unknown, done: (error: null) => void) => void,
  ): void;
  all(
    path: string,
    route: (
      request: Credentials & { raw: IncomingMessage },
      reply: { raw: ServerResponse; hijack(): unknown; getHeaders(): OutgoingHttpHeaders },
    ) => unknown,
  ): unknown;
}
export type FastifyPlugin = (instance: object) => Promise<void>;

export class Mount {
  constructor(
    private readonly httpHandler: Lazy<HttpHandler>,
    private readonly isClosed: () => boolean,
  ) {}

  handler(given = ''): RequestHandler {
    const prefix = readPrefix(given);
    return async (request, response, next) => {
      // Express has already taken the path that it was mounted at off the URL.
      const { baseUrl = '' } = request as IncomingMessage & { baseUrl?: string };
      if (takePrefix(request, prefix)) return this.#answer(request, response, baseUrl + prefix, request);
      return next ? next() : refuseOutside(request, response, prefix);
    };
  }

  fetch(given = ''): FetchHandler {
    const prefix = readPrefix(given);
    return async (source) => {
      if (typeof source?.headers?.get !== 'function')
        throw new TypeError(
          'raincheck.fetch() answers a Request. In Hono, pass it c.req.raw; in Express, use handler().',
        );
      const { respond } = await import('../api/http/fetch.js');
      return respond(source, async (request, response) =>
        takePrefix(request, prefix)
          ? this.#answer(request, response, prefix, source)
          : refuseOutside(request, response, prefix),
      );
    };
  }

  readonly fastify: FastifyPlugin = async (instance) => {
    const app = instance as Fastify;
    // The body must reach us unparsed. Fastify limits this change to the plugin's own routes.
    app.removeAllContentTypeParsers();
    app.addContentTypeParser('*', (_request, _body, done) => done(null));
    const depth = app.prefix.replace(/\/$/, '').split('/').length;
    app.all('/*', (request, reply) => {
      const { raw } = request;
      // The prefix is measured in segments, since it may have route parameters.
      const prefix = `${raw.url}`.split('/', depth).join('/');
      raw.url = raw.url?.slice(prefix.length);
      // Copy the headers that the app's hooks have set, such as CORS, since hijacking the reply would drop them.
      for (const [name, value] of Object.entries(reply.getHeaders())) reply.raw.setHeader(name, value ?? '');
      reply.hijack();
      return this.#answer(raw, reply.raw, prefix, request);
    });
  };

  async #answer(
    request: HttpRequest,
    response: HttpResponse,
    prefix: string,
    credentials: Credentials | Request,
  ): Promise<void> {
    const refuse = (detail: string): void => new Reply(request, response).sendProblem(toProblem('unavailable', detail));
    if (this.isClosed()) return refuse('This server is shutting down. Use another.');
    const handle = await this.httpHandler.get().catch((error: unknown) => {
      // The caller is not authenticated yet, so the cause goes only to the server's own output.
      process.emitWarning(`Raincheck could not start. ${messageOf(error)}`);
      refuse('Raincheck could not start, and the log of this server says why. Try again later.');
    });
    await handle?.(request, response, { prefix, credentials });
  }
}

function readPrefix(given: string): string {
  if (/^(\/[^?#]*)?$/.test(given)) return given.replace(/\/+$/, '');
  throw new SetupError(`"prefix" must be a path such as /jobs, not ${quote(given)}.`);
}

/** Takes the prefix off the request's URL. False if the URL is not under it. */
function takePrefix(request: HttpRequest, prefix: string): boolean {
  const { url = '/' } = request;
  if (!url.startsWith(prefix) || !/^([/?]|$)/.test(url.slice(prefix.length))) return false;
  request.url = url.slice(prefix.length).replace(/^\/?/, '/');
  return true;
}

function refuseOutside(request: HttpRequest, response: HttpResponse, prefix: string): void {
  const detail = `There is nothing at ${quote(pathOf(request))}. The API is under ${prefix}/.`;
  new Reply(request, response).sendProblem(toProblem('not_found', detail));
}
