import { isId } from '../../lifecycle/ids.js';
import { Deadline } from '../../operations/read/waiters.js';
import { refuseToken } from '../../operations/tokens.js';
import type { Json } from '../../protocol/json.js';
import { type Credentials, hostOf } from '../access.js';
import type { Gateway } from '../gateway.js';
import type { Reservation } from '../quotas.js';
import { Session } from '../session.js';
import type { Query } from './query.js';
import type { Reply } from './reply.js';
import { jsonBody, preferredWait, requirePlainJson } from './request.js';
import type { HttpRequest } from './transport.js';
import type { Upload } from './upload.js';

/** What the router read from the URL. */
export interface Match {
  params: Record<string, string>;
  searchParams: Query;
}

export interface Mounting {
  /** The path that the API is under, with no slash at the end. */
  prefix: string;
  /** The framework's own request object, which is passed to the `authenticate` hook. */
  credentials?: Credentials | Request;
}

export type Route = (exchange: Exchange) => Promise<void>;
/** A `GET` also answers `HEAD`. */
export type Routes = Record<`${'GET' | 'POST' | 'PUT' | 'DELETE' | 'ANY'} /${string}`, Route>;

/** One HTTP request and its reply. The caller is not yet authenticated. */
export class Exchange {
  constructor(
    readonly gateway: Gateway,
    private readonly match: Match,
    readonly reply: Reply,
    readonly upload: Upload,
    /** This request's share of `--max-requests`. */
    private readonly slot: Reservation,
    private readonly mounting: Mounting,
  ) {}

  get request(): HttpRequest {
    return this.reply.request;
  }

  get query(): Query {
    return this.match.searchParams;
  }

  get baseUrl(): string {
    if (this.gateway.options.publicUrl !== undefined) return this.gateway.options.publicUrl;
    const { headers, socket } = this.request;
    const scheme = socket.encrypted ? 'https' : 'http';
    return `${scheme}://${hostOf(headers) ?? `localhost:${socket.localPort}`}${this.mounting.prefix}`;
  }

  /** Identifies the caller, or rejects as `unauthorized`. */
  async authenticate(): Promise<Session> {
    const { gateway, request } = this;
    const caller = await gateway.identify(request.headers, this.mounting.credentials ?? request, this.query.token);
    this.chargeTo(caller.tenant);
    return new Session(gateway, caller, `${request.socket.remoteAddress}`, this.baseUrl, request.headers);
  }

  /** Counts the request against this tenant's quotas. Throws `unavailable` if the tenant has too many open. */
  chargeTo(tenant: string): void {
    this.upload.reservation.chargeTo(tenant);
    this.reply.reservation?.chargeTo(tenant);
    this.slot.chargeTo(tenant);
  }

  param(name: string): string {
    return this.match.params[name] as string;
  }

  async body(limit: number = this.gateway.options.maxBodyBytes): Promise<Json> {
    return jsonBody(this.request.headers, await this.#readJson(limit));
  }

  /** Resolves to `undefined` if the body is empty, whatever its type: many clients label every request as JSON. */
  async optionalBody(limit: number): Promise<Json | undefined> {
    const bytes = await this.#readJson(limit);
    return bytes.length === 0 ? undefined : jsonBody(this.request.headers, bytes);
  }

  #readJson(limit: number): Promise<Buffer> {
    const { headers } = this.request;
    // Refuse a wrong type before `100 Continue`, but only if the body cannot be empty: an empty one needs no type.
    if (this.upload.expectContinue && Number(headers['content-length']) > 0) requirePlainJson(headers);
    return this.upload.read(limit);
  }

  /** Returns the id in the path, and names it in the reply's headers, even if the reply is an error. */
  operationId(): string {
    const id = this.param('id');
    if (isId(id)) this.reply.setOperationId(id);
    return id;
  }

  /** The wait that `Prefer: wait=N` asks for, if any. */
  deadline(): Deadline | undefined {
    const seconds = preferredWait(this.request.headers.prefer);
    if (seconds === 0) return undefined;
    const deadline = new Deadline(seconds * 1000);
    this.onHangUp(() => deadline.abandon());
    this.reply.headers['preference-applied'] = `wait=${Math.ceil(seconds)}`;
    return deadline;
  }

  /** The listener is also called after a complete reply has been sent. */
  onHangUp(listener: () => void): void {
    if (this.request.socket.destroyed) listener();
    else this.reply.response.on('close', listener);
  }
}

type CallersRoute = (exchange: Exchange, session: Session) => Promise<void>;

/** Wraps a route so that only authenticated callers reach it. A token is not enough. */
export function authenticated(route: CallersRoute): Route {
  return async (exchange) => {
    const session = await exchange.authenticate();
    refuseToken(session);
    return route(exchange, session);
  };
}

/** The same, for a route that a token may use too. `Operations` checks that the token is for that operation or task. */
export function orWithToken(route: CallersRoute): Route {
  return async (exchange) => route(exchange, await exchange.authenticate());
}
