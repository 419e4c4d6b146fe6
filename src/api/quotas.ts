/** Limits on what all callers together can make a gateway hold: open requests, request bodies and unread answers. */
import { RaincheckError } from '../protocol/errors.js';
import { MAX_STORED_BYTES } from '../steps/limits.js';

/** Bodies and answers up to this size are never refused, so large ones cannot crowd out ordinary traffic. */
export const SMALL_BYTES = 16_384;
const BODY_BYTES = 128 * 2 ** 20;
const STREAM_BYTES = 2 ** 30;
const ANSWER_BYTES = 256 * 2 ** 20;
/** A tenant may hold 3 times as much as stays free, which is three quarters of what other tenants do not hold. */
const SHARE_FACTOR = 3;

/** Requests with no known tenant share this name, which no real tenant can have. */
export const ANONYMOUS = '';

export class Quota {
  #used = 0;
  readonly #heldByTenant = new Map<string, number>();

  /** A tenant may always hold `tenantMinimum`, if that much is free. Infinity turns the tenants' shares off. */
  constructor(
    private readonly limit: number,
    private readonly unit: string,
    private readonly tenantMinimum: number,
  ) {}

  hasRoomFor(amount: number, tenant?: string): boolean {
    const free = this.limit - this.#used - amount;
    if (free < 0 || tenant === undefined) return free >= 0;
    return (this.#heldByTenant.get(tenant) ?? 0) + amount <= Math.max(this.tenantMinimum, SHARE_FACTOR * free);
  }

  /** Throws `unavailable` unless there is room. */
  require(amount: number, tenant?: string): void {
    if (this.hasRoomFor(amount, tenant)) return;
    const cause = this.hasRoomFor(amount) ? 'This tenant has its share of the' : 'This server is at its';
    throw new RaincheckError('unavailable', `${cause} limit of ${this.limit} ${this.unit}. Try again shortly.`);
  }

  /** A negative amount frees room. */
  add(amount: number, tenant?: string): void {
    this.#used += amount;
    if (tenant === undefined || this.tenantMinimum === Number.POSITIVE_INFINITY) return;
    const held = (this.#heldByTenant.get(tenant) ?? 0) + amount;
    if (held > 0) this.#heldByTenant.set(tenant, held);
    else this.#heldByTenant.delete(tenant);
  }
}

/** The part of a quota that one request holds. */
export class Reservation {
  #size = 0;

  constructor(
    private readonly quota: Quota,
    private tenant?: string,
  ) {}

  /** From now on, counts the reservation against this tenant's share. */
  chargeTo(tenant: string): void {
    const size = this.#size;
    this.release();
    this.tenant = tenant;
    if (size > 0) this.growTo(size);
  }

  canGrowTo(size: number): boolean {
    return this.quota.hasRoomFor(size - this.#size, this.tenant);
  }

  /** Throws `unavailable` unless there is room. Reserves nothing. */
  requireRoomFor(size: number): void {
    this.quota.require(size - this.#size, this.tenant);
  }

  /** Throws `unavailable` unless there is room. */
  growTo(size: number): void {
    this.requireRoomFor(size);
    this.resize(size);
  }

  /** Ignores the limit. Use it to record memory that is already in use. */
  resize(size: number): void {
    if (size === this.#size) return;
    this.quota.add(size - this.#size, this.tenant);
    this.#size = size;
  }

  release(): void {
    this.resize(0);
  }
}

export class Quotas {
  readonly requests: Quota;
  readonly bodies: Quota;
  /** What uploads and batches hold on their way to the files. */
  readonly streams: Quota;
  readonly answers: Quota;
  /** The bodies of remote workers' requests. */
  readonly reports: Quota;
  /** A result or a step's value, which may double in size as text within JSON. */
  readonly largestReport: number;

  constructor(maxRequests: number, maxBodyBytes: number, hasTenants: boolean) {
    const minimum = (amount: number): number => (hasTenants ? amount : Number.POSITIVE_INFINITY);
    const largest = maxBodyBytes + SMALL_BYTES;
    const [bodyBytes, answerBytes] = [Math.max(BODY_BYTES, 4 * maxBodyBytes), Math.max(ANSWER_BYTES, 4 * maxBodyBytes)];
    this.requests = new Quota(maxRequests, 'requests under way (--max-requests)', minimum(1));
    this.bodies = new Quota(bodyBytes, 'bytes of request bodies', minimum(largest));
    this.streams = new Quota(STREAM_BYTES, 'bytes of buffers for uploads', minimum(0));
    this.largestReport = 2 * Math.max(maxBodyBytes, MAX_STORED_BYTES) + 2 ** 20;
    this.reports = new Quota(4 * this.largestReport, "bytes of workers' reports", Number.POSITIVE_INFINITY);
    this.answers = new Quota(answerBytes, 'bytes of answers that are not yet read', minimum(largest));
  }
}
