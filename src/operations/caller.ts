import { invalid } from '../protocol/errors.js';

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
