import type { IncomingHttpHeaders } from 'node:http';
import { type Caller, type TokenGrant, tenantNamedBy } from '../operations/caller.js';
import type { Accepted, OperationRecord, Operations } from '../operations/operations.js';
import type { ListFilter } from '../operations/read/listing.js';
import type { OutputRead } from '../operations/read/output.js';
import { viewAttempt } from '../operations/read/view.js';
import type { Deadline } from '../operations/read/waiters.js';
import type { SubmitOptions } from '../operations/submit/submission.js';
import { RaincheckError } from '../protocol/errors.js';
import type { Json } from '../protocol/json.js';
import type { Attempt, Operation, OperationList, Token } from '../protocol/wire.js';
import { bearerOf } from './access.js';
import type { Gateway } from './gateway.js';
import type { Throttle } from './throttle.js';

/** The longest that any protocol keeps a request open while it waits for an outcome. */
export const MAX_WAIT_S = 60;

export class RateLimited extends RaincheckError {
  readonly retryAfterS: number;

  constructor(
    message: string,
    waitMs: number,
    readonly policy: 'polls' | 'submits',
    readonly throttle: Throttle,
  ) {
    super('rate_limited', message);
    this.retryAfterS = Math.ceil(waitMs / 1000);
  }
}

/** An authenticated caller, over any protocol. Pass it to `Operations` as the `Caller`. */
export class Session implements Caller {
  readonly tenant: string;
  readonly admin: boolean;
  readonly token: TokenGrant | undefined;
  readonly traceparent: unknown;
  readonly operations: Operations;
  waitsForOutcome = false;

  constructor(
    readonly gateway: Gateway,
    caller: Caller,
    /** The network address that the call came from. */
    private readonly address: string,
    readonly baseUrl: string,
    private readonly headers: IncomingHttpHeaders,
  ) {
    this.tenant = caller.tenant;
    this.admin = caller.admin;
    this.token = caller.token;
    this.traceparent = headers.traceparent;
    this.operations = gateway.operations;
  }

  async submit(task: string, input: Json, options: SubmitOptions): Promise<Accepted> {
    this.countSubmit();
    return this.operations.submitter.submit(this, task, input, options);
  }

  async signal(id: string, name: string, value: Json): Promise<Operation> {
    this.countSubmit('signal');
    return this.view(await this.operations.signal(this, id, name, value));
  }

  /** `request` is as the caller sent it. Each token is stored, so it counts as a submit does. */
  createToken(request: unknown): Promise<Token> {
    this.countSubmit('ask');
    const { access } = this.gateway;
    return this.operations.tokens.create(this, request, (token, tenant) =>
      access.proofsFor(token, tenant, bearerOf(this.headers)),
    );
  }

  /** The caller whose schedules are meant: this one, or the tenant that an admin names. */
  actingAs(tenant: unknown): Caller {
    return { tenant: tenantNamedBy(this, tenant), admin: this.admin, token: this.token };
  }

  async list(filter: ListFilter): Promise<OperationList> {
    const { operations, next = null } = await this.operations.list(this, filter);
    return { operations: operations.map((record) => this.view(record)), next };
  }

  async attempts(id: string): Promise<Attempt[]> {
    return (await this.operations.attempts(this, id)).map((record) => viewAttempt(record, this));
  }

  /** A read that waits, from where the last one ended, is paced by the handler. Any other counts as a poll. */
  async output(id: string, after = 0, deadline?: Deadline): Promise<OutputRead> {
    const isPoll = !deadline || after === 0;
    if (isPoll) this.countPoll(id);
    const read = await this.operations.output(this, id, after, deadline);
    if (!isPoll && read.done && read.next === after) this.countPoll(id);
    return read;
  }

  /** Counts a submit or a signal against the tenant's rate, and refuses it if there have been too many. */
  countSubmit(verb: 'submit' | 'signal' | 'ask' = 'submit'): void {
    const { submits } = this.gateway;
    const waitMs = submits?.take(this.tenant);
    if (!submits || !waitMs) return;
    const cause = `This tenant may submit or signal ${submits.perSecond} times a second.`;
    throw new RateLimited(`${cause} Wait a moment, and ${verb} again.`, waitMs, 'submits', submits);
  }

  /** Counts a read of one operation, and refuses it if there have been too many. */
  countPoll(id: string): void {
    const { polls } = this.gateway;
    const waitMs = polls?.take(`${this.tenant} ${this.address} ${id.slice(0, 100)}`);
    if (!polls || !waitMs) return;
    const fix = 'Obey Retry-After, or send "Prefer: wait=30".';
    throw new RateLimited(`This operation is being polled too fast. ${fix}`, waitMs, 'polls', polls);
  }

  requireAdmin(what: string): void {
    if (!this.admin)
      throw new RaincheckError('forbidden', `Only an admin may ${what}. ${this.gateway.access.howToBeAdmin}`);
  }

  view(record: OperationRecord): Operation {
    const operation = this.operations.view(record, this);
    if (record.status === 'succeeded') operation.resourceLocation = `${this.statusUrl(record.id)}/result`;
    return operation;
  }

  statusUrl(id: string): string {
    return `${this.baseUrl}/v1/operations/${id}`;
  }
}
