import { Agent } from 'node:http';
import { fileURLToPath } from 'node:url';
import { apiAt, peakMemoryMb } from '../rig.mjs';
import { overAgent } from '../transport.mjs';

export const STORE_FILE = 'store.db';
export const WAIT = { prefer: 'wait=60' };

const SHARED = [
  fileURLToPath(new URL('tasks.mjs', import.meta.url)),
  '--store',
  `sqlite:${STORE_FILE}`,
  '--files',
  'files',
];

export const work = (sandbox, ...flags) => sandbox.start(['work', ...SHARED, ...flags]);

/** Starts a server on loopback. Returns a client that opens a connection for each request in flight. */
export async function serve(sandbox, ...flags) {
  const { pid, url, port } = await sandbox.start(['serve', ...SHARED, '--port', '0', ...flags]);
  // With a timeout, the agent closes an idle connection before the server does.
  const agent = new Agent({ keepAlive: true, maxFreeSockets: 20_000, timeout: 60_000 });
  sandbox.defer(() => agent.destroy());
  const api = apiAt(url, {}, overAgent(agent));
  /** Submits, and resolves to the response whatever its status. A Buffer is sent without JSON encoding. */
  const trySubmit = (task, input, headers) =>
    api[Buffer.isBuffer(input) ? 'send' : 'post'](`/v1/tasks/${task}`, input, headers);
  return { ...api, pid, port, trySubmit };
}

export const pathOf = (link) => new URL(link.url, 'http://127.0.0.1/v1/operations/id/result').pathname;

export function checkPeakMemory(check, { pid }, mostMb, title = 'peak memory') {
  const peak = peakMemoryMb(pid);
  check(`${title} ${peak.toFixed(0)} MB, of ${mostMb} allowed`, peak < mostMb);
}
