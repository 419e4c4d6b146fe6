import type { Options } from 'amqplib';
import { SetupError } from '../../protocol/errors.js';
import { PEM_FILES, readPemFiles } from '../../protocol/pem-file.js';
import { type Host, parseServerUrl, type UrlForm } from '../server-url.js';

const FORM: UrlForm = {
  title: 'RabbitMQ',
  usage: 'amqp://[USER:PASSWORD@]HOST[:PORT],…[/VHOST]',
  port: 5672,
  tlsPort: 5671,
};

/** One node, and how to log in to it. */
export interface RabbitAddress extends Host {
  options: Options.Connect;
  tls: Record<string, Buffer>;
}

export function parseAddresses(text: string): RabbitAddress[] {
  const { secure, login, hosts, path, parameters } = parseServerUrl(text, FORM);
  if (Object.keys(parameters).some((name) => !secure || !PEM_FILES.includes(name))) {
    throw new SetupError('The RabbitMQ URL has an unknown parameter. It takes ca, cert and key, and only with amqps.');
  }
  // The client decodes the virtual host itself.
  const options = {
    protocol: secure ? 'amqps' : 'amqp',
    vhost: path,
    username: login?.user,
    password: login?.password,
  };
  const tls = readPemFiles(FORM.title, parameters);
  return hosts.map((host) => ({ ...host, options, tls }));
}
