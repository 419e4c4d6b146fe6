import { isIP } from 'node:net';
import type { ConnectionOptions } from '@platformatic/kafka';
import { SetupError } from '../../protocol/errors.js';
import { PEM_FILES, readPemFiles } from '../../protocol/pem-file.js';
import { refuseUnknownNames } from '../../protocol/suggest.js';
import { type Host, malformed, parseServerUrl, type ServerUrl, type UrlForm } from '../server-url.js';

export interface KafkaAddress {
  brokers: Host[];
  security: Pick<ConnectionOptions, 'tls' | 'tlsServerName' | 'sasl'>;
  /** For the topics that we create. Unset, `replicas` follows the size of the cluster. */
  partitions: number;
  replicas?: number;
}

const FORM: UrlForm = { title: 'Kafka', usage: 'kafka://[USER:PASSWORD@]HOST[:PORT],…', port: 9092, tlsPort: 9092 };
const DEFAULT_PARTITIONS = 12;
const MECHANISMS = ['PLAIN', 'SCRAM-SHA-256', 'SCRAM-SHA-512'] as const;

export function parseAddress(text: string): KafkaAddress {
  const { secure, login, hosts: brokers, path, parameters } = parseServerUrl(text, FORM);
  if (path) throw malformed(FORM, 'has a path');
  refuseUnknownNames(
    parameters,
    ['sasl', 'partitions', 'replicas', ...PEM_FILES],
    (message) => new SetupError(`The Kafka URL cannot be used. ${message}`),
  );
  const files = PEM_FILES.filter((name) => name in parameters);
  if (!secure && files.length > 0) throw new SetupError(`The Kafka URL has ${files[0]}=, so begin it with kafkas://.`);
  return {
    brokers,
    security: {
      tls: secure ? readPemFiles(FORM.title, parameters) : undefined,
      // Hosted clusters route by the TLS server name (SNI), which cannot be an IP address.
      tlsServerName: brokers.every(({ host }) => !isIP(host)),
      sasl: parseSasl(login, parameters.sasl),
    },
    partitions: parseCount('partitions', parameters.partitions) ?? DEFAULT_PARTITIONS,
    replicas: parseCount('replicas', parameters.replicas),
  };
}

function parseSasl(login: ServerUrl['login'], wanted: string | undefined): ConnectionOptions['sasl'] {
  if (login === undefined && wanted === undefined) return undefined;
  if (!login?.user || !login.password) throw malformed(FORM, 'needs both a user and a password for SASL');
  const mechanism = MECHANISMS.find((name) => name === (wanted ?? 'plain').toUpperCase());
  if (!mechanism) throw new SetupError(`The Kafka URL's sasl must be one of ${MECHANISMS.join(', ').toLowerCase()}.`);
  return { mechanism, username: login.user, password: login.password };
}

function parseCount(name: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^([1-9]\d{0,2}|1000)$/.test(text)) return Number(text);
  throw new SetupError(`The Kafka URL's ${name} must be a whole number from 1 to 1000.`);
}
