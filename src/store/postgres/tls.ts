/** Whether to use TLS, and how much of the server's certificate to check. The default is to check it all. */
import { existsSync, readFileSync } from 'node:fs';
import { type ConnectionOptions, createSecureContext, type SecureContext, type SecureVersion } from 'node:tls';
import { SetupError } from '../../protocol/errors.js';
import type { Parameters } from './parameters.js';

export type TlsMode = 'disable' | 'no-verify' | 'verify-ca' | 'verify-full';

const SSL_FLAGS: Record<string, string> = { true: 'require', 1: 'require', false: 'disable', 0: 'disable' };

export function tlsModeOf(inUrl: Parameters, all: Parameters): TlsMode {
  const mode = askedMode(inUrl, all);
  // Anybody can get a certificate from a public authority, so with those only the name on it proves anything.
  const hasOwnAuthority = all.sslrootcert !== undefined && all.sslrootcert !== 'system';
  if (mode === 'disable' || mode === 'no-verify' || mode === 'verify-full') return mode;
  if (mode === 'verify-ca') return hasOwnAuthority ? mode : 'verify-full';
  if (all.sslaccept === 'accept_invalid_certs') return 'no-verify';
  if (all.uselibpqcompat !== 'true' || !inUrl.sslmode || mode === 'allow' || all.sslrootcert === 'system') {
    return 'verify-full';
  }
  return hasOwnAuthority ? 'verify-ca' : 'no-verify';
}

function askedMode(inUrl: Parameters, all: Parameters): string {
  if (inUrl.sslmode) return inUrl.sslmode;
  const bySsl = inUrl.ssl && (SSL_FLAGS[inUrl.ssl] ?? inUrl.ssl);
  if (!impliesTls(inUrl)) return bySsl ?? all.sslmode ?? (impliesTls(all) ? 'require' : 'disable');
  if ((bySsl ?? all.sslmode) === 'no-verify' && !impliesCheck(inUrl)) return 'no-verify';
  // A variable that was set for some other database must not turn off what the URL asks for.
  return [bySsl, all.sslmode].find((mode) => mode?.startsWith('verify-')) ?? 'require';
}

/** Whether the URL outweighs a `no-verify` in `ssl` or `PGSSLMODE`. It does wherever it would in the `pg` driver. */
function impliesCheck({ ssl, sslrootcert, sslcert, sslcrl, sslaccept, sslnegotiation }: Parameters): boolean {
  if (sslrootcert ?? sslcert) return true;
  return !ssl && (sslcrl !== undefined || sslaccept === 'strict' || sslnegotiation === 'direct');
}

function impliesTls({ sslrootcert, sslcert, sslcrl, sslaccept, ...rest }: Parameters): boolean {
  const insists = rest.requiressl === '1' || rest.sslnegotiation === 'direct' || rest.channel_binding === 'require';
  return insists || Boolean(sslrootcert ?? sslcert ?? sslcrl ?? sslaccept);
}

/** Returns a function that reads the files again for each connection, so that a renewed certificate needs no restart. */
export function tlsOptions(
  mode: Exclude<TlsMode, 'disable'>,
  inUrl: Parameters,
  all: Parameters,
): () => ConnectionOptions {
  const parameters = withoutUnusedFiles(mode, inUrl, all);
  let secureContext = loadContext(parameters);
  return () => {
    try {
      secureContext = loadContext(parameters);
    } catch {
      // A renewed certificate may be half written, so the previous one is used.
    }
    if (mode === 'no-verify') return { secureContext, rejectUnauthorized: false };
    return mode === 'verify-ca' ? { secureContext, checkServerIdentity: () => undefined } : { secureContext };
  };
}

/** The variables may be meant for another database, so a missing file that is not needed must not be an error. */
function withoutUnusedFiles(mode: TlsMode, inUrl: Parameters, all: Parameters): Parameters {
  const used = { ...all };
  if (mode === 'no-verify') used.sslrootcert = used.sslcrl = undefined;
  // A server that needs a client's certificate will say so.
  const hasPair = all.sslcert !== undefined && all.sslkey !== undefined && existsSync(all.sslcert);
  if (!hasPair && !inUrl.sslcert && !inUrl.sslkey) used.sslcert = used.sslkey = undefined;
  return used;
}

function loadContext(parameters: Parameters): SecureContext {
  const sendsCertificate = parameters.sslcertmode !== 'disable';
  const ca = parameters.sslrootcert === 'system' ? undefined : readPem(parameters, 'sslrootcert');
  const cert = sendsCertificate ? readPem(parameters, 'sslcert') : undefined;
  const key = sendsCertificate ? readPem(parameters, 'sslkey') : undefined;
  // Node would read only the first list of a file.
  const crl = readPem(parameters, 'sslcrl')
    ?.split(/(?=-----BEGIN X509 CRL)/)
    .filter((part) => part.includes('-----'));
  if ((cert === undefined) !== (key === undefined)) {
    throw new SetupError(
      "sslcert and sslkey go together, as the client's certificate and its key. Give the server's authority as sslrootcert.",
    );
  }
  try {
    return createSecureContext({
      ...{ ca, cert, key, crl, passphrase: parameters.sslpassword },
      minVersion: parameters.ssl_min_protocol_version as SecureVersion | undefined,
      maxVersion: parameters.ssl_max_protocol_version as SecureVersion | undefined,
    });
  } catch (error) {
    const { reason = 'not valid' } = error as { reason?: string };
    throw new SetupError(
      `Cannot use sslcert, sslkey or sslcrl (${reason}). Check that the key is the certificate's, and its sslpassword.`,
    );
  }
}

function readPem(parameters: Parameters, name: 'sslrootcert' | 'sslcert' | 'sslkey' | 'sslcrl'): string | undefined {
  const path = parameters[name];
  if (path === undefined) return undefined;
  let cause = 'not in PEM form';
  try {
    const text = readFileSync(path, 'utf8');
    // Node takes an empty authority to mean all the public ones.
    if (text.includes('-----BEGIN ')) return text;
  } catch (error) {
    cause = String((error as NodeJS.ErrnoException).code);
  }
  // The path is left out: it may be the key itself, given by mistake.
  throw new SetupError(`Cannot read ${name} (${cause}). Check its path, in --store or PG${name.toUpperCase()}.`);
}
