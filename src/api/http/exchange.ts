import { isId } from '../../lifecycle/ids.js';
import { Deadline } from '../../operations/read/waiters.js';
import type { Json } from '../../protocol/json.js';
import { type Credentials, hostOf } from '../access.js';
import type { Gateway } from '../gateway.js';
import type { Room } from '../quotas.js';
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
  /** What `authenticate` is given, where a framework has its own kind of request. */
  credentials?: Credentials | Request;
}

export type Route = (exchange: Exchange) => Promise<void>;
/** A `GET` also answers `HEAD`. */
export type Routes = Record<`${'GET' | 'POST' | 'DELETE' | 'ANY'} /${string}`, Route>;

/** One HTTP request, from someone not yet known. */
export class Exchange {
  constructor(
    readonly gateway: Gateway,
    private readonly match: Match,
    readonly reply: Reply,
    readonly upload: Upload,
    /** Its place among the requests under way. */
    private readonly place: Room,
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

  /** Finds out who is calling, or rejects as `unauthorized`. */
  async admit(): Promise<Session> {
    const { gateway, request } = this;
    const caller = await gateway.access.identify(this.mounting.credentials ?? request);
    this.chargeTo(caller.tenant);
    return new Session(gateway, caller, `${request.socket.remoteAddress}`, this.baseUrl, request.headers.traceparent);
  }

  /** Counts what it holds against this tenant's share. Throws `unavailable` if the tenant has too many under way. */
  chargeTo(tenant: string): void {
    this.upload.room.assign(tenant);
    this.reply.room?.assign(tenant);
    this.place.assign(tenant);
  }

  param(name: string): string {
    return this.match.params[name] as string;
  }

  async body(limit: number = this.gateway.options.maxBodyBytes): Promise<Json> {
    const { headers } = this.request;
    // An empty body needs no type, and one with no length may be empty.
    if (this.upload.invitation && Number(headers['content-length']) > 0) requirePlainJson(headers);
    return jsonBody(headers, await this.upload.read(limit));
  }

  /** The id in the path. From here on every answer names it, refusals included. */
  operationId(): string {
    const id = this.param('id');
    if (isId(id)) this.reply.about(id);
    return id;
  }

  /** Set if the caller would rather wait. */
  hold(): Deadline | undefined {
    const seconds = preferredWait(this.request.headers.prefer);
    if (seconds === 0) return undefined;
    const hold = new Deadline(seconds * 1000);
    this.onHangUp(() => hold.abandon());
    this.reply.headers['preference-applied'] = `wait=${Math.ceil(seconds)}`;
    return hold;
  }

  /** Also called once the answer has been sent. */
  onHangUp(listener: () => void): void {
    if (this.request.socket.destroyed) listener();
    else this.reply.response.on('close', listener);
  }
}

/** A route for known callers only. */
export function admitted(route: (exchange: Exchange, session: Session) => Promise<void>): Route {
  return async (exchange) => route(exchange, await exchange.admit());
}
