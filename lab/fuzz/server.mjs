import assert from 'node:assert/strict';
import { Agent } from 'node:http';
import { fileURLToPath } from 'node:url';
import { STORES } from '../bench/servers.mjs';
import { apiAt } from '../rig.mjs';
import { overAgent } from '../transport.mjs';

const TASKS = fileURLToPath(new URL('tasks.mjs', import.meta.url));
const KEYS = {
  RAINCHECK_KEYS: 'acme:ACME,globex:GLOBEX',
  RAINCHECK_ADMIN_KEY: 'ADMIN',
  RAINCHECK_WORKER_KEY: 'WORKER',
};
const ANSWER_MS = 60_000;

/** Starts a server on loopback, and returns a client with no key. A request rejects if it gets a 5xx, or no answer. */
export async function serve(sandbox, { store }) {
  const flags = ['--store', (await STORES[store].start(sandbox)).url, '--files', 'files', '--poll-limit', '0'];
  const { url, output } = await sandbox.start(['serve', TASKS, '--port', '0', '--log-level', 'info', ...flags], {
    env: KEYS,
  });
  const agent = new Agent({ keepAlive: true, timeout: 60_000 });
  sandbox.defer(() => agent.destroy());
  const send = overAgent(agent);
  return apiAt(url, {}, async (to, request) => {
    const answer = await send(to, { ...request, timeoutMs: ANSWER_MS });
    if (answer.status < 500) return answer;
    await send(new URL('/healthz', url), {});
    const logged = /.*"A request failed\.".*(?![\s\S]*"A request failed\.")/.exec(output.stdout.slice(-20_000));
    return assert.fail(`${request.method} ${to.pathname} got ${answer.status}. ${logged ?? answer.text}`);
  });
}
