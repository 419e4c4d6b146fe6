/** What one gateway holds for its callers at once. Each limit on a request is of no use without one on their sum. */
import { RaincheckError } from '../protocol/errors.js';

/** A body or an answer of up to this size is never refused, so that large ones cannot crowd out the usual ones. */
export const SMALL_BYTES = 16_384;
const BODY_BYTES = 128 * 2 ** 20;
const ANSWER_BYTES = 256 * 2 ** 20;
/** A tenant holds at most this many times what it leaves free: three quarters of what the others do not hold. */
const SHARE = 3;

/** Holds, as one tenant would, the requests whose tenant is not known. No tenant has this name. */
export const ANONYMOUS = '';

export class Allowance {
  #used = 0;
  readonly #held = new Map<string, number>();

  /** `least` is what a tenant may always hold while there is room. Infinity is for a server with no tenants to share it. */
  constructor(
    readonly most: number,
    private readonly what: string,
    private readonly least: number,
  ) {}

  hasRoomFor(amount: number, tenant?: string): boolean {
    const free = this.most - this.#used - amount;
    if (free < 0 || tenant === undefined) return free >= 0;
    return (this.#held.get(tenant) ?? 0) + amount <= Math.max(this.least, SHARE * free);
  }

  /** Throws `unavailable` unless there is room. */
  require(amount: number, tenant?: string): void {
    if (this.hasRoomFor(amount, tenant)) return;
    const cause = this.hasRoomFor(amount) ? 'This tenant has its share of the' : 'This server is at its';
    throw new RaincheckError('unavailable', `${cause} limit of ${this.most} ${this.what}. Try again shortly.`);
  }

  /** A negative amount gives room back. */
  add(amount: number, tenant?: string): void {
    this.#used += amount;
    if (tenant === undefined || this.least === Number.POSITIVE_INFINITY) return;
    const held = (this.#held.get(tenant) ?? 0) + amount;
    if (held > 0) this.#held.set(tenant, held);
    else this.#held.delete(tenant);
  }
}

/** What one request holds of an allowance. */
export class Room {
  #size = 0;
  #tenant: string | undefined;

  constructor(
    private readonly allowance: Allowance,
    tenant?: string,
  ) {
    this.#tenant = tenant;
  }

  /** Counts it against this tenant's share from here on. */
  assign(tenant: string): void {
    const size = this.#size;
    this.release();
    this.#tenant = tenant;
    if (size > 0) this.growTo(size);
  }

  canGrowTo(size: number): boolean {
    return this.allowance.hasRoomFor(size - this.#size, this.#tenant);
  }

  /** Throws `unavailable` unless there is room, and takes none. */
  requireFor(size: number): void {
    this.allowance.require(size - this.#size, this.#tenant);
  }

  /** Throws `unavailable` unless there is room. */
  growTo(size: number): void {
    this.requireFor(size);
    this.resize(size);
  }

  /** For what is held already, whether or not there is room. */
  resize(size: number): void {
    if (size === this.#size) return;
    this.allowance.add(size - this.#size, this.#tenant);
    this.#size = size;
  }

  release(): void {
    this.resize(0);
  }
}

export class Quotas {
  readonly requests: Allowance;
  readonly bodies: Allowance;
  readonly answers: Allowance;

  constructor(maxRequests: number, maxBodyBytes: number, hasTenants: boolean) {
    const least = (one: number): number => (hasTenants ? one : Number.POSITIVE_INFINITY);
    const largest = maxBodyBytes + SMALL_BYTES;
    const [bodyBytes, answerBytes] = [Math.max(BODY_BYTES, 4 * maxBodyBytes), Math.max(ANSWER_BYTES, 4 * maxBodyBytes)];
    this.requests = new Allowance(maxRequests, 'requests under way (--max-requests)', least(1));
    this.bodies = new Allowance(bodyBytes, 'bytes of request bodies', least(largest));
    this.answers = new Allowance(answerBytes, 'bytes of answers that are not yet read', least(largest));
  }
}
