import { SetupError } from '../../protocol/errors.js';
import { PEM_FILES, readPemFiles } from '../../protocol/pem-file.js';
import { type Host, malformed, parseServerUrl, type ServerUrl, type UrlForm } from '../server-url.js';

const FORM: UrlForm = {
  title: 'ActiveMQ',
  usage: 'activemq://[USER:PASSWORD@]HOST[:PORT],…',
  port: 61613,
  tlsPort: 61612,
};
const FAILOVER_FORM: UrlForm = {
  ...FORM,
  usage: 'failover:(stomp+ssl://[USER:PASSWORD@]HOST:PORT,stomp+ssl://HOST:PORT)',
};

/** One broker, and how to log in to it. */
export interface Address extends Host {
  /** For TLS: the contents of the PEM files. */
  tls?: { ca?: Buffer; cert?: Buffer; key?: Buffer };
  login?: { login: string; passcode: string };
}

export function parseAddresses(text: string): Address[] {
  const urls = text.startsWith('failover:') ? parseFailover(text) : [parseUrl(text, FORM)];
  // If one host gets the password in the clear, TLS to the other does not protect it.
  if (new Set(urls.map(({ secure }) => secure)).size > 1) throw malformed(FAILOVER_FORM, 'mixes stomp and stomp+ssl');
  const sharedLogin = urls.find(({ login }) => login)?.login;
  return urls.flatMap(({ secure, login = sharedLogin, hosts, parameters }) => {
    const tls = secure ? readPemFiles(FORM.title, parameters) : undefined;
    return hosts.map((host) => ({ ...host, tls, login: login && { login: login.user, passcode: login.password } }));
  });
}

/** ActiveMQ's own way to write a list, which Amazon MQ's console shows. */
function parseFailover(text: string): ServerUrl[] {
  const [, list, query = ''] = /^failover:(?:\/\/)?\((.+)\)(\?[^@]*)?$/.exec(text.trim()) ?? [];
  if (!list) throw malformed(FAILOVER_FORM, 'cannot be read');
  // A password may have a comma, but no slash.
  return list.split(/,\s*(?=[\w+]+:\/\/)/).map((each) => {
    if (/^stomp(\+nio)?(\+ssl)?:/.test(each)) return parseUrl(each + query, FAILOVER_FORM);
    throw new SetupError(
      'The ActiveMQ URL has an endpoint that is not STOMP. List the stomp:// or stomp+ssl:// ones: on Amazon MQ, port 61614.',
    );
  });
}

function parseUrl(text: string, form: UrlForm): ServerUrl {
  const ours = text.replace(/^stomp(?:\+nio)?(\+ssl)?:/, (_, ssl) => (ssl ? 'activemqs:' : 'activemq:'));
  const url = parseServerUrl(ours, form);
  if (url.path) throw malformed(form, 'has a path');
  if (Object.keys(url.parameters).some((name) => !url.secure || !PEM_FILES.includes(name))) {
    throw new SetupError(
      "The ActiveMQ URL has an unknown parameter. It takes ca, cert and key, only with TLS, and none of the Java client's options.",
    );
  }
  return url;
}
