import type { IncomingHttpHeaders } from 'node:http';
import type { Monitoring } from '../monitoring/monitoring.js';
import type { Caller } from '../operations/caller.js';
import type { Operations } from '../operations/operations.js';
import { isToken } from '../operations/tokens.js';
import { RaincheckError } from '../protocol/errors.js';
import type { RemoteWorkers } from '../remote/remote-workers.js';
import { type Access, bearerOf, type Credentials } from './access.js';
import { Quotas } from './quotas.js';
import { Throttle } from './throttle.js';
import { forwardedHeaders } from './upstream/headers.js';

const POLL_BURST = 50;

export interface GatewayOptions {
  /** With no slash at the end. */
  publicUrl?: string;
  maxBodyBytes: number;
  maxFileBytes: number;
  maxRequests: number;
  /** Both are requests per second, and 0 means no limit. */
  pollLimit: number;
  submitLimit: number;
  /** In milliseconds. Unset where MCP is not served. */
  mcpWait?: number;
  /** Forwarded to the upstream in addition to the default headers. */
  upstreamHeaders?: string[];
  isStopping(): boolean;
}

/** The state that all protocols of one server share, so that each limit applies across them. */
export class Gateway {
  readonly quotas: Quotas;
  readonly polls: Throttle | undefined;
  readonly submits: Throttle | undefined;
  readonly upstreamHeaders: string[];

  constructor(
    readonly operations: Operations,
    readonly monitoring: Monitoring,
    readonly remoteWorkers: RemoteWorkers,
    readonly access: Access,
    readonly options: GatewayOptions,
  ) {
    const { maxRequests, maxBodyBytes, pollLimit, submitLimit, upstreamHeaders = [] } = options;
    this.quotas = new Quotas(maxRequests, maxBodyBytes, !access.keyless);
    this.upstreamHeaders = forwardedHeaders(upstreamHeaders, access);
    this.polls = pollLimit > 0 ? new Throttle(pollLimit, POLL_BURST) : undefined;
    this.submits = submitLimit > 0 ? new Throttle(submitLimit, submitLimit) : undefined;
  }

  /** A token, in the headers or as `inQuery`, stands in for any other credentials. Rejects as `unauthorized`. */
  async identify(headers: IncomingHttpHeaders, credentials: Credentials | Request, inQuery?: unknown): Promise<Caller> {
    this.access.refuseWorkerKey(headers);
    const token =
      headers.authorization?.includes(' rct_') || inQuery
        ? [bearerOf(headers), inQuery].flat().find(isToken)
        : undefined;
    return token === undefined ? this.access.identify(credentials) : this.#holderOf(token);
  }

  async #holderOf(token: string): Promise<Caller> {
    const found = await this.operations.tokens.find(token);
    if (found && this.access.honors(token, found)) return { tenant: found.tenant, admin: false, token: found };
    throw new RaincheckError(
      'unauthorized',
      "That token has expired, or its tenant's key has been withdrawn. Ask for another.",
    );
  }

  /** The error to show a caller. An unexpected error is logged, and replaced by a generic one. */
  toPublicError(error: unknown): RaincheckError {
    if (error instanceof RaincheckError) return error;
    this.operations.log.error({ err: error }, 'A request failed.');
    const fix = 'Repeat the request, with the same idempotency key.';
    return new RaincheckError('internal', `The server failed, and its log says why. ${fix}`);
  }

  /** Rejects as `unavailable` while this server is shutting down or cannot reach its store. */
  async checkReady(): Promise<void> {
    if (this.options.isStopping())
      throw new RaincheckError('unavailable', 'This server is shutting down. Use another.');
    await this.monitoring.checkStore();
  }
}
