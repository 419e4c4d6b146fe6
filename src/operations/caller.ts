import { invalid, RaincheckError } from '../protocol/errors.js';

/** The tenant of admins, schedules and keyless servers. `Access` gives it to nobody else. */
export const DEFAULT_TENANT = 'default';
export const TENANT_FORM = '1 to 64 letters, digits, dots, dashes and underscores';

/** Who is asking. An admin reaches every tenant's operations, and sees worker names and thrown text. */
export interface Caller {
  tenant: string;
  admin: boolean;
  /** Where this caller reaches the API, with no slash at the end. */
  baseUrl?: string;
  /** The request's `traceparent` header, not yet checked. */
  traceparent?: unknown;
  /** Set if the caller has only a token, and so few of its tenant's rights. */
  token?: TokenGrant;
  /** Set if the caller will wait for the outcome of its submit, and so is not shown a place in the queue. */
  waitsForOutcome?: boolean;
}

/** What a token allows. It has either an `operation` or a `task`. */
export interface TokenGrant {
  /** A digest, from which the token cannot be recovered. */
  id: string;
  operation?: string;
  task?: string;
  /** On the store's clock. */
  expiresAt: number;
}

export const ADMIN: Caller = { tenant: DEFAULT_TENANT, admin: true };

export function isTenant(name: unknown): name is string {
  return typeof name === 'string' && /^[\w.-]{1,64}$/.test(name);
}

/** An admin who submits on a tenant's behalf. */
export function adminOf(tenant: unknown = DEFAULT_TENANT): Caller {
  if (isTenant(tenant)) return { tenant, admin: true };
  throw invalid(`A tenant's name must be ${TENANT_FORM}.`);
}

/** The tenant that an admin names, or else the caller's own. */
export function tenantNamedBy(caller: Caller, named: unknown): string {
  if (named === undefined || named === caller.tenant) return caller.tenant;
  if (caller.admin) return adminOf(named).tenant;
  throw new RaincheckError('forbidden', 'Only an admin may name another tenant. Leave "tenant" out.');
}
