/**
 * Tokens for browsers. A token is random text, and what it allows is in a status record under its digest, so it works on
 * any gateway with no shared secret, and expires by the store's clock. The records' kinds and texts are a stored format.
 */
import { randomBytes } from 'node:crypto';
import type { Backend } from '../backend/backend.js';
import { digest } from '../lifecycle/ids.js';
import { durationHint, parseDuration } from '../protocol/duration.js';
import { invalid, RaincheckError } from '../protocol/errors.js';
import { requireKey, shown } from '../protocol/keys.js';
import { kindOf } from '../protocol/plain.js';
import { quote, refuseUnknownNames } from '../protocol/suggest.js';
import { iso, type Token, type TokenRequest } from '../protocol/wire.js';
import type { OperationRecord } from '../store/store.js';
import { type Caller, type TokenGrant, tenantNamedBy } from './caller.js';
import type { SubmitOptions } from './submit/submission.js';

const LONGEST_TTL_MS = 24 * 3_600_000;
const TOKEN = /^rct_[\w-]{43}$/;
/** The others would let a browser jump the tenant's queue, disturb its senders, or have its webhooks signed. */
const TOKENS_OPTIONS: (keyof SubmitOptions)[] = ['idempotencyKey', 'traceparent'];

export interface StoredToken extends Omit<TokenGrant, 'id'> {
  tenant: string;
  /** If set, the token works only where one of the keys behind these proofs does. */
  proofs?: string[];
}

/** Gives the proofs that tie a new token to its tenant's keys. */
export type Prove = (token: string, tenant: string) => string[] | undefined;

export function isToken(text: unknown): text is string {
  return typeof text === 'string' && TOKEN.test(text);
}

export class Tokens {
  constructor(
    private readonly backend: Backend,
    private readonly findOperation: (caller: Caller, id: string) => Promise<OperationRecord>,
  ) {}

  /** `request` is as the caller sent it. */
  async create(caller: Caller, request: unknown, prove?: Prove): Promise<Token> {
    refuseToken(caller);
    const { store, clock } = this.backend;
    const { ttl = '15m', ...scope } = checkRequest(request);
    const keepForMs = parseDuration(ttl);
    if (!keepForMs || keepForMs > LONGEST_TTL_MS || typeof ttl === 'number')
      throw invalid(
        `"ttl" must be a duration with a unit, such as "15m", up to "24h", not ${shown(ttl)}.${durationHint(ttl)}`,
      );
    const allowed = await this.#scopeOf(caller, scope);
    const token = `rct_${randomBytes(32).toString('base64url')}`;
    const expiresAt = Math.floor(clock.now()) + keepForMs;
    const stored: StoredToken = { ...allowed, expiresAt, proofs: prove?.(token, allowed.tenant) };
    await store.oversight.putRecords([
      { kind: kindOfToken(idOf(token)), name: 'token', text: JSON.stringify(stored), keepForMs, durable: true },
    ]);
    return { token, expiresAt: iso(expiresAt) };
  }

  /** Undefined if it has expired, or never was. */
  async find(token: string): Promise<(StoredToken & TokenGrant) | undefined> {
    const id = idOf(token);
    const [record] = await this.backend.store.oversight.readRecords(kindOfToken(id));
    return record && { ...JSON.parse(record.text), id };
  }

  async requireMayRead(token: TokenGrant, id: string): Promise<void> {
    if (token.operation === id) return;
    if (token.task && (await this.backend.store.oversight.readRecords(kindOfToken(token.id, id))).length > 0) return;
    throw beyondToken(token);
  }

  /** Aborts with `signal`, or when the caller's token expires, so that a stream does not outlast it. */
  untilExpiry({ token }: Caller, signal: AbortSignal): AbortSignal {
    if (!token || signal.aborted) return signal;
    const ending = new AbortController();
    const end = (): void => {
      clearTimeout(timer);
      ending.abort();
    };
    const timer = setTimeout(end, Math.max(0, token.expiresAt - this.backend.clock.now())).unref();
    signal.addEventListener('abort', end, { once: true });
    return ending.signal;
  }

  async #scopeOf(caller: Caller, { operation, task, tenant }: TokenRequest): Promise<Omit<StoredToken, 'expiresAt'>> {
    const named = tenantNamedBy(caller, tenant);
    if (operation !== undefined) {
      const asked = tenant === undefined ? caller : { tenant: named, admin: false };
      return { operation, tenant: (await this.findOperation(asked, operation)).tenant };
    }
    if (!this.backend.catalog.findFor(caller, task as string).options.internal) return { task, tenant: named };
    throw invalid(
      `Task ${quote(task as string)} is internal, so no token may submit it. Submit it yourself, and make a token for the operation.`,
    );
  }
}

/** Lets a task's token read an operation that it is about to submit. */
export function grantToToken({ store, clock }: Backend, token: TokenGrant, id: string): Promise<void> {
  const keepForMs = Math.max(0, Math.ceil(token.expiresAt - clock.now()));
  return store.oversight.putRecords([{ kind: kindOfToken(token.id, id), name: 'submitted', text: '', keepForMs }]);
}

/** A token's idempotency keys are its own, or it could reach its tenant's other operations by guessing theirs. */
export function optionsAllowedTo(caller: Caller, task: string, options: SubmitOptions): SubmitOptions {
  const { token } = caller;
  if (!token) return options;
  requireMaySubmit(caller, task);
  const [option] =
    Object.entries(options).find(
      ([name, value]) => value !== undefined && !TOKENS_OPTIONS.includes(name as keyof SubmitOptions),
    ) ?? [];
  if (option)
    throw new RaincheckError(
      'forbidden',
      `A token's submit may not set "${option}". Leave it out, or submit with a key.`,
    );
  const { idempotencyKey: key } = options;
  return key === undefined
    ? options
    : { ...options, idempotencyKey: digest([token.id, requireKey(key, 'The idempotency key')]) };
}

export function requireMaySubmit({ token }: Caller, task: string): void {
  if (token && token.task !== task) throw beyondToken(token);
}

export function refuseToken({ token }: Caller): void {
  if (token) throw beyondToken(token);
}

function beyondToken({ task }: TokenGrant): RaincheckError {
  const rights =
    task === undefined
      ? 'read, watch and cancel its own operation'
      : `submit task "${task}", and read, watch and cancel what it submitted`;
  return new RaincheckError('forbidden', `This token may only ${rights}. Use a key for anything else.`);
}

function checkRequest(request: unknown): TokenRequest {
  const fix = 'as in {"operation": "ID"} or {"task": "NAME"}';
  if (kindOf(request) !== 'Object') throw invalid(`A token is asked for with an object, ${fix}.`);
  refuseUnknownNames(request as object, ['operation', 'task', 'ttl', 'tenant'], invalid);
  const { operation, task } = request as TokenRequest;
  if (typeof (operation ?? task) === 'string' && (operation === undefined || task === undefined))
    return request as TokenRequest;
  throw invalid(`A token is for either one operation or one task, ${fix}.`);
}

function idOf(token: string): string {
  return digest(token).slice(0, 40);
}

/** A store reads records by their kind, so each has its own. */
function kindOfToken(...ids: string[]): string {
  return ['token', ...ids].join('-');
}
