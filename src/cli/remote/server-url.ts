import { SetupError } from '../../protocol/errors.js';

const DEFAULT_PORT = '7246';

/** The server to call: `--url`, else `RAINCHECK_URL`, else the address that `serve` would use on this machine. */
export function serverUrl(flag: string | undefined, env: NodeJS.ProcessEnv, keyVariable = 'RAINCHECK_KEY'): string {
  const given = flag ?? (env.RAINCHECK_URL || localUrl(env));
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (url?.username || url?.password) {
    throw new SetupError(`The server URL cannot hold a user or password. Put the API key in ${keyVariable}.`);
  }
  if (url?.protocol !== 'http:' && url?.protocol !== 'https:') {
    throw new SetupError(`"${given}" is not a server URL. Give --url one such as http://127.0.0.1:${DEFAULT_PORT}.`);
  }
  return url.origin + url.pathname.replace(/\/+$/, '');
}

/** Kubernetes sets RAINCHECK_PORT to `tcp://…` beside a service named raincheck, so only a number counts. */
function localUrl({ RAINCHECK_PORT: port = '' }: NodeJS.ProcessEnv): string {
  return `http://127.0.0.1:${/^\d+$/.test(port) ? port : DEFAULT_PORT}`;
}
