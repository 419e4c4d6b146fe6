import type { Monitoring } from '../monitoring/monitoring.js';
import type { Operations } from '../operations/operations.js';
import { RaincheckError } from '../protocol/errors.js';
import type { Access } from './access.js';
import { Load } from './http/load.js';
import { Throttle } from './throttle.js';
import { forwardedHeaders } from './upstream/headers.js';

const POLL_BURST = 50;

export interface GatewayOptions {
  operations: Operations;
  monitoring: Monitoring;
  access: Access;
  /** With no slash at the end. */
  publicUrl?: string;
  maxBodyBytes: number;
  maxRequests: number;
  /** Each of these is a second's worth, and 0 is no limit. */
  pollLimit: number;
  submitLimit: number;
  /** Forwarded to the upstream, besides the usual ones. */
  upstreamHeaders?: string[];
  isStopping(): boolean;
}

/** What all the protocols of one server share, so that a limit holds across them. */
export class Gateway {
  readonly operations: Operations;
  readonly monitoring: Monitoring;
  readonly access: Access;
  readonly publicUrl: string | undefined;
  readonly maxBodyBytes: number;
  readonly load: Load;
  readonly polls: Throttle | undefined;
  readonly submits: Throttle | undefined;
  readonly upstreamHeaders: string[];
  readonly isStopping: () => boolean;

  constructor({ pollLimit, submitLimit, ...options }: GatewayOptions) {
    this.operations = options.operations;
    this.monitoring = options.monitoring;
    this.access = options.access;
    this.publicUrl = options.publicUrl;
    this.maxBodyBytes = options.maxBodyBytes;
    this.load = new Load(options.maxRequests, options.maxBodyBytes, !options.access.keyless);
    this.upstreamHeaders = forwardedHeaders(options.upstreamHeaders ?? [], options.access);
    this.isStopping = options.isStopping;
    this.polls = pollLimit > 0 ? new Throttle(pollLimit, POLL_BURST) : undefined;
    this.submits = submitLimit > 0 ? new Throttle(submitLimit, submitLimit) : undefined;
  }

  /** What a caller is told of anything thrown. What we did not foresee goes only to the log. */
  explain(error: unknown): RaincheckError {
    if (error instanceof RaincheckError) return error;
    this.operations.log.error({ err: error }, 'A request failed.');
    const fix = 'Repeat the request, with the same idempotency key.';
    return new RaincheckError('internal', `The server failed, and its log says why. ${fix}`);
  }

  /** Rejects as `unavailable` unless this server should be sent requests. */
  async checkReady(): Promise<void> {
    if (this.isStopping()) throw new RaincheckError('unavailable', 'This server is shutting down. Use another.');
    await this.monitoring.checkStore();
  }
}
