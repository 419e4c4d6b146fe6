/** What to say when the server cannot be used. No message here has the password in it. */
import type pg from 'pg';
import { messageOf, RaincheckError, SetupError } from '../../protocol/errors.js';
import { type Address, type Host, NoHost } from './address.js';

export const READ_ONLY = '25006';
/** The SQLSTATEs that the routines raise. */
export const TOO_LATE = 'RC001';
export const WRONG_ISOLATION = 'RC002';
export const HANDLER_COMMITTED = 'RC003';
export const LEASE_LOST = 'RC004';

/** The server would have accepted the connection, but does not meet the URL's or Raincheck's requirements. */
export class UnusableServer extends Error {
  constructor(
    cause: string,
    readonly fix: string,
  ) {
    super(cause);
  }
}

export const readOnly = (): UnusableServer => new UnusableServer('it is read-only', 'Point --store at the primary.');

export function sqlState(error: unknown): string {
  const { code, severity } = (error ?? {}) as Partial<pg.DatabaseError>;
  return (severity && code) || '';
}

function causeOf(error: unknown): string {
  if (error instanceof NoHost) {
    const named = error.failures.length > 1;
    return error.failures.map((each) => (named ? `${each.host.place}: ` : '') + causeOf(each.error)).join('; ');
  }
  const { code } = error as NodeJS.ErrnoException;
  if (code === 'ECONNREFUSED') return 'connection refused';
  if (code === 'ENOTFOUND' || code === 'EAI_AGAIN') return 'no such host';
  return messageOf(error) || String(code);
}

export function unavailable({ hosts, current }: Address, error: unknown): RaincheckError {
  const place = error instanceof NoHost ? hosts.map((host) => host.place).join() : current.place;
  return new RaincheckError(
    'unavailable',
    `Postgres at ${place} is unavailable (${causeOf(error)}). Try again shortly.`,
  );
}

/**
 * The SQLSTATE classes for a lost connection, a refused login, a missing database, a rollback, a full disk or no free
 * connection, a shutdown and an I/O error. Then the codes for a standby, two transaction timeouts and a lock timeout.
 */
const OUTAGE = /^(08|28|3D|40|53|57|58|25006|25P03|25P04|55P03)/;

/** Turns a driver's error into `unavailable` if it means an outage. No SQLSTATE means a failed connection. */
export function explain(address: Address, error: unknown): unknown {
  const state = sqlState(error);
  return state === '' || state === TOO_LATE || OUTAGE.test(state) ? unavailable(address, error) : error;
}

export function cannotConnect({ current }: Address, error: unknown): SetupError {
  const failures = error instanceof NoHost ? error.failures : [{ host: current, error }];
  const advice = failures.map((failure) => advise(failure.host, failure.error));
  return new SetupError(advice.length > 1 ? ['No host in --store can be used.', ...advice].join('\n') : advice[0]);
}

function advise({ place, encrypted }: Host, error: unknown): string {
  const state = sqlState(error);
  const cause = causeOf(error);
  const { code = '' } = error as NodeJS.ErrnoException;
  if (error instanceof UnusableServer) return `Postgres at ${place} cannot be used (${cause}). ${error.fix}`;
  // Postgres, PgBouncer and the hosts' proxies each word this refusal differently, with different codes.
  if (state && !encrypted && /no encryption|\bSSL\b|\bTLS\b|sslmode/.test(cause)) {
    return (
      `Postgres at ${place} refused a connection without TLS (${cause}). Add sslmode=verify-full to --store. ` +
      'If it refuses that too, check that it lets this address and user in.'
    );
  }
  if (/does not support SSL/.test(cause)) {
    return `Postgres at ${place} has no TLS (${cause}). Turn it on there or, on a network that you trust, use sslmode=disable.`;
  }
  if (/client certificate|alert.*(certificate|unknown ca)/.test(cause)) {
    return `Postgres at ${place} wants a client certificate that it trusts (${cause}). Give one in --store as sslcert and sslkey.`;
  }
  if (state.startsWith('28') || /SASL|password/.test(cause)) {
    return `Postgres at ${place} refused the login (${cause}). Check the user and password in --store.`;
  }
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return (
      `The certificate of Postgres at ${place} is for another name (${cause}). Use the host name that is on it. ` +
      'If sslrootcert is an authority for this server alone, sslmode=verify-ca skips the name.'
    );
  }
  // Unlike libpq, we check the certificate for sslmode=require too, which is how many hosts write their URLs.
  if (!state && /certificate|CRL/.test(cause)) {
    return (
      `The certificate of Postgres at ${place} is not trusted (${cause}). Give its authority in --store as sslrootcert=PATH. ` +
      'If your host offers none, sslmode=no-verify encrypts without checking who answers.'
    );
  }
  if (state === '3D000') {
    return `Postgres at ${place} has no such database (${cause}). Create it, or name another in --store.`;
  }
  return `Cannot reach Postgres at ${place} (${cause}). Check --store, or leave it out to use SQLite.`;
}
