import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { type Defer, findProgram, newFolder, PATH } from './program.js';

export const findOpenssl = () => findProgram('OpenSSL', 'openssl', PATH, 'apt-get install openssl');

/** Issues a server or client certificate for `names`, from a throwaway authority by default. Returns the files' paths. */
export function newCertificate(
  defer: Defer,
  names = 'DNS:localhost,IP:127.0.0.1',
  authority?: { ca: string; caKey: string },
) {
  const folder = newFolder(defer);
  const { ca, caKey } = authority ?? { ca: join(folder, 'ca.pem'), caKey: join(folder, 'ca.key') };
  const [cert, key] = ['cert.pem', 'cert.key'].map((name) => join(folder, name));
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2'.split(' ');
  const issue = (...args: string[]) => execFileSync('openssl', [...request, ...args], { stdio: 'pipe' });
  if (!authority) issue('-subj', '/CN=Raincheck test authority', '-keyout', caKey, '-out', ca);
  issue(
    ...['-subj', `/CN=${/:([^,]+)/.exec(names)?.[1]}`, '-keyout', key, '-out', cert, '-CA', ca, '-CAkey', caKey],
    ...['-addext', `subjectAltName=${names}`, '-addext', 'basicConstraints=CA:FALSE'],
  );
  return { ca, caKey, cert, key };
}

export type Certificate = ReturnType<typeof newCertificate>;
